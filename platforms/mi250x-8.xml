<!--
  Four MI250X packages, which are eight GPUs, each package with a 200 Gb/s NIC, on one socket.
  A PCIe 5 link stands for each package's two Infinity Fabric links to the CPU.
  After OLCF's description of Frontier's nodes.
-->
<system version="2" name="mi250x-8" sockets="1">
  <cpu numaid="0" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="48">
    <pci busid="0000:10:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:11:00.0" class="0x038000" vendor="0x1002" device="0x7408" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="0" sm="110" gcn="gfx90a" rank="0" gdr="1">
          <xgmi target="0000:21:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:31:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:71:00.0" count="2" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:21:00.0" class="0x038000" vendor="0x1002" device="0x7408" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="1" sm="110" gcn="gfx90a" rank="1" gdr="1">
          <xgmi target="0000:11:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:41:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:61:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:18:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
        <nic><net name="cxi0" dev="0" speed="200000" port="1" guid="0x1" gdr="1"/></nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="1" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="48">
    <pci busid="0000:20:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:31:00.0" class="0x038000" vendor="0x1002" device="0x7408" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="2" sm="110" gcn="gfx90a" rank="2" gdr="1">
          <xgmi target="0000:11:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:41:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:51:00.0" count="2" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:41:00.0" class="0x038000" vendor="0x1002" device="0x7408" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="3" sm="110" gcn="gfx90a" rank="3" gdr="1">
          <xgmi target="0000:21:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:31:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:81:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:28:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
        <nic><net name="cxi1" dev="1" speed="200000" port="1" guid="0x2" gdr="1"/></nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="2" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="48">
    <pci busid="0000:30:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:51:00.0" class="0x038000" vendor="0x1002" device="0x7408" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="4" sm="110" gcn="gfx90a" rank="4" gdr="1">
          <xgmi target="0000:31:00.0" count="2" tclass="0x038000"/>
          <xgmi target="0000:61:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:71:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:61:00.0" class="0x038000" vendor="0x1002" device="0x7408" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="5" sm="110" gcn="gfx90a" rank="5" gdr="1">
          <xgmi target="0000:21:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:51:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:81:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:38:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
        <nic><net name="cxi2" dev="2" speed="200000" port="1" guid="0x3" gdr="1"/></nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="3" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="48">
    <pci busid="0000:40:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:71:00.0" class="0x038000" vendor="0x1002" device="0x7408" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="6" sm="110" gcn="gfx90a" rank="6" gdr="1">
          <xgmi target="0000:11:00.0" count="2" tclass="0x038000"/>
          <xgmi target="0000:51:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:81:00.0" count="4" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:81:00.0" class="0x038000" vendor="0x1002" device="0x7408" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="7" sm="110" gcn="gfx90a" rank="7" gdr="1">
          <xgmi target="0000:41:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:61:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:71:00.0" count="4" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:48:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
        <nic><net name="cxi3" dev="3" speed="200000" port="1" guid="0x4" gdr="1"/></nic>
      </pci>
    </pci>
  </cpu>
</system>
