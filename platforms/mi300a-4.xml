<!--
  Four MI300A packages with two xGMI links between each pair, each with a 200 Gb/s NIC.
  After LLNL's description of El Capitan's nodes.
-->
<system version="2" name="mi300a-4">
  <cpu numaid="0" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="144">
    <pci busid="0000:11:00.0" class="0x120000" vendor="0x1002" device="0x74a0" link_speed="32.0 GT/s PCIe" link_width="16">
      <gpu dev="0" sm="228" gcn="gfx942" rank="0" gdr="1">
        <xgmi target="0000:21:00.0" count="2" tclass="0x120000"/>
        <xgmi target="0000:31:00.0" count="2" tclass="0x120000"/>
        <xgmi target="0000:41:00.0" count="2" tclass="0x120000"/>
      </gpu>
    </pci>
    <pci busid="0000:18:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic><net name="cxi0" dev="0" speed="200000" port="1" guid="0x1" gdr="1"/></nic>
    </pci>
  </cpu>
  <cpu numaid="1" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="144">
    <pci busid="0000:21:00.0" class="0x120000" vendor="0x1002" device="0x74a0" link_speed="32.0 GT/s PCIe" link_width="16">
      <gpu dev="1" sm="228" gcn="gfx942" rank="1" gdr="1">
        <xgmi target="0000:11:00.0" count="2" tclass="0x120000"/>
        <xgmi target="0000:31:00.0" count="2" tclass="0x120000"/>
        <xgmi target="0000:41:00.0" count="2" tclass="0x120000"/>
      </gpu>
    </pci>
    <pci busid="0000:28:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic><net name="cxi1" dev="1" speed="200000" port="1" guid="0x2" gdr="1"/></nic>
    </pci>
  </cpu>
  <cpu numaid="2" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="144">
    <pci busid="0000:31:00.0" class="0x120000" vendor="0x1002" device="0x74a0" link_speed="32.0 GT/s PCIe" link_width="16">
      <gpu dev="2" sm="228" gcn="gfx942" rank="2" gdr="1">
        <xgmi target="0000:11:00.0" count="2" tclass="0x120000"/>
        <xgmi target="0000:21:00.0" count="2" tclass="0x120000"/>
        <xgmi target="0000:41:00.0" count="2" tclass="0x120000"/>
      </gpu>
    </pci>
    <pci busid="0000:38:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic><net name="cxi2" dev="2" speed="200000" port="1" guid="0x3" gdr="1"/></nic>
    </pci>
  </cpu>
  <cpu numaid="3" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="144">
    <pci busid="0000:41:00.0" class="0x120000" vendor="0x1002" device="0x74a0" link_speed="32.0 GT/s PCIe" link_width="16">
      <gpu dev="3" sm="228" gcn="gfx942" rank="3" gdr="1">
        <xgmi target="0000:11:00.0" count="2" tclass="0x120000"/>
        <xgmi target="0000:21:00.0" count="2" tclass="0x120000"/>
        <xgmi target="0000:31:00.0" count="2" tclass="0x120000"/>
      </gpu>
    </pci>
    <pci busid="0000:48:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic><net name="cxi3" dev="3" speed="200000" port="1" guid="0x4" gdr="1"/></nic>
    </pci>
  </cpu>
</system>
