<!--
  Four A100 40 GB with four NVLinks between each pair, on one socket with four NUMA domains,
  and four 200 Gb/s NICs. After NERSC's description of Perlmutter's GPU nodes.
-->
<system version="1" name="a100-mesh-4" sockets="1">
  <cpu numaid="0" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="1">
    <pci busid="0000:11:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16.0 GT/s PCIe" link_width="16">
      <gpu dev="0" sm="80" rank="0" gdr="1">
        <nvlink target="0000:21:00.0" count="4" tclass="0x030200"/>
        <nvlink target="0000:31:00.0" count="4" tclass="0x030200"/>
        <nvlink target="0000:41:00.0" count="4" tclass="0x030200"/>
      </gpu>
    </pci>
    <pci busid="0000:18:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic><net name="cxi0" dev="0" speed="200000" port="1" guid="0x1" gdr="1"/></nic>
    </pci>
  </cpu>
  <cpu numaid="1" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="1">
    <pci busid="0000:21:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16.0 GT/s PCIe" link_width="16">
      <gpu dev="1" sm="80" rank="1" gdr="1">
        <nvlink target="0000:11:00.0" count="4" tclass="0x030200"/>
        <nvlink target="0000:31:00.0" count="4" tclass="0x030200"/>
        <nvlink target="0000:41:00.0" count="4" tclass="0x030200"/>
      </gpu>
    </pci>
    <pci busid="0000:28:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic><net name="cxi1" dev="1" speed="200000" port="1" guid="0x2" gdr="1"/></nic>
    </pci>
  </cpu>
  <cpu numaid="2" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="1">
    <pci busid="0000:31:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16.0 GT/s PCIe" link_width="16">
      <gpu dev="2" sm="80" rank="2" gdr="1">
        <nvlink target="0000:11:00.0" count="4" tclass="0x030200"/>
        <nvlink target="0000:21:00.0" count="4" tclass="0x030200"/>
        <nvlink target="0000:41:00.0" count="4" tclass="0x030200"/>
      </gpu>
    </pci>
    <pci busid="0000:38:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic><net name="cxi2" dev="2" speed="200000" port="1" guid="0x3" gdr="1"/></nic>
    </pci>
  </cpu>
  <cpu numaid="3" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="1">
    <pci busid="0000:41:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16.0 GT/s PCIe" link_width="16">
      <gpu dev="3" sm="80" rank="3" gdr="1">
        <nvlink target="0000:11:00.0" count="4" tclass="0x030200"/>
        <nvlink target="0000:21:00.0" count="4" tclass="0x030200"/>
        <nvlink target="0000:31:00.0" count="4" tclass="0x030200"/>
      </gpu>
    </pci>
    <pci busid="0000:48:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic><net name="cxi3" dev="3" speed="200000" port="1" guid="0x4" gdr="1"/></nic>
    </pci>
  </cpu>
</system>
