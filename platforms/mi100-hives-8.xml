<!--
  Eight MI100 in two fully connected hives of four, one hive and one 200 Gb/s NIC to a socket.
  After AMD's description of the MI100's Infinity Fabric bridges.
-->
<system version="2" name="mi100-hives-8">
  <cpu numaid="0" arch="x86_64" vendor="AuthenticAMD" familyid="143" modelid="49">
    <pci busid="0000:10:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:11:00.0" class="0x038000" vendor="0x1002" device="0x738c" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="0" sm="120" gcn="gfx908" rank="0" gdr="1">
          <xgmi target="0000:21:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:31:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:41:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
    </pci>
    <pci busid="0000:20:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:21:00.0" class="0x038000" vendor="0x1002" device="0x738c" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="1" sm="120" gcn="gfx908" rank="1" gdr="1">
          <xgmi target="0000:11:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:31:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:41:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
    </pci>
    <pci busid="0000:30:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:31:00.0" class="0x038000" vendor="0x1002" device="0x738c" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="2" sm="120" gcn="gfx908" rank="2" gdr="1">
          <xgmi target="0000:11:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:21:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:41:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
    </pci>
    <pci busid="0000:40:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:41:00.0" class="0x038000" vendor="0x1002" device="0x738c" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="3" sm="120" gcn="gfx908" rank="3" gdr="1">
          <xgmi target="0000:11:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:21:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:31:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
    </pci>
    <pci busid="0000:18:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic><net name="mlx5_0" dev="0" speed="200000" port="1" guid="0x1" gdr="1"/></nic>
    </pci>
  </cpu>
  <cpu numaid="1" arch="x86_64" vendor="AuthenticAMD" familyid="143" modelid="49">
    <pci busid="0000:50:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:51:00.0" class="0x038000" vendor="0x1002" device="0x738c" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="4" sm="120" gcn="gfx908" rank="4" gdr="1">
          <xgmi target="0000:61:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:71:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:81:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
    </pci>
    <pci busid="0000:60:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:61:00.0" class="0x038000" vendor="0x1002" device="0x738c" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="5" sm="120" gcn="gfx908" rank="5" gdr="1">
          <xgmi target="0000:51:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:71:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:81:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
    </pci>
    <pci busid="0000:70:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:71:00.0" class="0x038000" vendor="0x1002" device="0x738c" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="6" sm="120" gcn="gfx908" rank="6" gdr="1">
          <xgmi target="0000:51:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:61:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:81:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
    </pci>
    <pci busid="0000:80:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:81:00.0" class="0x038000" vendor="0x1002" device="0x738c" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="7" sm="120" gcn="gfx908" rank="7" gdr="1">
          <xgmi target="0000:51:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:61:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:71:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
    </pci>
    <pci busid="0000:28:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic><net name="mlx5_1" dev="1" speed="200000" port="1" guid="0x2" gdr="1"/></nic>
    </pci>
  </cpu>
</system>
