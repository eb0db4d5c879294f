<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="zkcheck" tests="5" failures="1" errors="1" skipped="1" time="2.002">
    <properties>
      <property name="ZooKeeper" value="3.8.0, from Debian 3.8.0-11"></property>
      <property name="Ensemble" value="3 servers, backend local"></property>
      <property name="Test" value="scenario sample, seed 7"></property>
      <property name="History" value="4 operations in 2.0 s from 3 sessions: 4 ok, 0 failed, 0 unknown"></property>
      <property name="Faults" value="1 applied, 1 confirmed to have taken effect"></property>
      <property name="Warning" value="the last line is torn"></property>
    </properties>
    <testcase name="monotonic-reads" classname="zkcheck.promised"></testcase>
    <testcase name="durability" classname="zkcheck.promised">
      <failure message="1 violation">A write was lost&#xA;A wrote R2. The audit of server 2 found R1.&#xA;Breaks durability. Seen once on server 2.</failure>
    </testcase>
    <testcase name="fifo-order" classname="zkcheck.promised">
      <error message="unknown: out of time"></error>
    </testcase>
    <testcase name="watches" classname="zkcheck.promised">
      <skipped message="untested"></skipped>
    </testcase>
    <testcase name="linearizability" classname="zkcheck.unpromised">
      <system-out>Allowed, but may surprise you.&#xA;A read was stale&#xA;A wrote R2. B then read R1.&#xA;Concerns linearizability; ZooKeeper allows it. Seen once on server 1. Porcupine confirms the witness.</system-out>
    </testcase>
  </testsuite>
</testsuites>
