<!--
  Eight V100 in a hybrid cube mesh, six NVLinks each, and four 100 Gb/s NICs.
  After NVIDIA's description of the DGX-1.
-->
<system version="1" name="v100-cubemesh-8">
  <cpu numaid="0" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="79">
    <pci busid="0000:10:00.0" class="0x060400" link_speed="8.0 GT/s PCIe" link_width="16">
      <pci busid="0000:11:00.0" class="0x030200" vendor="0x10de" device="0x1db5" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="0" sm="70" rank="0" gdr="1">
          <nvlink target="0000:21:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:31:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:41:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:51:00.0" count="2" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:21:00.0" class="0x030200" vendor="0x10de" device="0x1db5" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="1" sm="70" rank="1" gdr="1">
          <nvlink target="0000:11:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:31:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:41:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:61:00.0" count="2" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:18:00.0" class="0x020000" link_speed="8.0 GT/s PCIe" link_width="16">
        <nic><net name="mlx5_0" dev="0" speed="100000" port="1" guid="0x1" gdr="1"/></nic>
      </pci>
    </pci>
    <pci busid="0000:20:00.0" class="0x060400" link_speed="8.0 GT/s PCIe" link_width="16">
      <pci busid="0000:31:00.0" class="0x030200" vendor="0x10de" device="0x1db5" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="2" sm="70" rank="2" gdr="1">
          <nvlink target="0000:11:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:21:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:41:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:71:00.0" count="1" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:41:00.0" class="0x030200" vendor="0x10de" device="0x1db5" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="3" sm="70" rank="3" gdr="1">
          <nvlink target="0000:11:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:21:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:31:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:81:00.0" count="1" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:28:00.0" class="0x020000" link_speed="8.0 GT/s PCIe" link_width="16">
        <nic><net name="mlx5_1" dev="1" speed="100000" port="1" guid="0x2" gdr="1"/></nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="1" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="79">
    <pci busid="0000:30:00.0" class="0x060400" link_speed="8.0 GT/s PCIe" link_width="16">
      <pci busid="0000:51:00.0" class="0x030200" vendor="0x10de" device="0x1db5" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="4" sm="70" rank="4" gdr="1">
          <nvlink target="0000:11:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:61:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:71:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:81:00.0" count="2" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:61:00.0" class="0x030200" vendor="0x10de" device="0x1db5" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="5" sm="70" rank="5" gdr="1">
          <nvlink target="0000:21:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:51:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:71:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:81:00.0" count="1" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:38:00.0" class="0x020000" link_speed="8.0 GT/s PCIe" link_width="16">
        <nic><net name="mlx5_2" dev="2" speed="100000" port="1" guid="0x3" gdr="1"/></nic>
      </pci>
    </pci>
    <pci busid="0000:40:00.0" class="0x060400" link_speed="8.0 GT/s PCIe" link_width="16">
      <pci busid="0000:71:00.0" class="0x030200" vendor="0x10de" device="0x1db5" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="6" sm="70" rank="6" gdr="1">
          <nvlink target="0000:31:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:51:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:61:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:81:00.0" count="2" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:81:00.0" class="0x030200" vendor="0x10de" device="0x1db5" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="7" sm="70" rank="7" gdr="1">
          <nvlink target="0000:41:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:51:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:61:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:71:00.0" count="2" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:48:00.0" class="0x020000" link_speed="8.0 GT/s PCIe" link_width="16">
        <nic><net name="mlx5_3" dev="3" speed="100000" port="1" guid="0x4" gdr="1"/></nic>
      </pci>
    </pci>
  </cpu>
</system>
