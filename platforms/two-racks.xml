<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- Two racks of eight hosts on 25 Gb/s Ethernet, joined by one 100 Gb/s link. -->
<platform version="4.1">
  <config>
    <prop id="network/model" value="LV08"/>
  </config>
  <zone id="room" routing="Full">
    <cluster id="a" prefix="a" suffix="" radical="0-7" speed="50Gf" core="16" bw="25Gbps" lat="2us"/>
    <cluster id="b" prefix="b" suffix="" radical="0-7" speed="50Gf" core="16" bw="25Gbps" lat="2us"/>
    <link id="trunk" bandwidth="100Gbps" latency="5us" sharing_policy="SPLITDUPLEX"/>
    <zoneRoute src="a" dst="b" gw_src="aa_router" gw_dst="bb_router">
      <link_ctn id="trunk" direction="UP"/>
    </zoneRoute>
  </zone>
</platform>
