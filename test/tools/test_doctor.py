#!/usr/bin/env python3
"""sluice doctor's judgement of hosts, including kinds that no test machine is."""

import unittest

from support import INSTALLATION

from sluice_cli.doctor import checks
from sluice_cli.doctor.checks import Level
from sluice_cli.doctor.facts import add_probe, hosts_from
from sluice_cli.launcher import Outcome

HEALTHY = {"ompi": "4.1.6", "component": "1.2.3", "locked_bytes": "unlimited", "shm": "/dev/shm",
           "shm_space": "1000000 4096 tmpfs", "sluice": "1.2.3",
           "exchange": "right", "ucx": "1.13.1", "cpus": "0", "network_transport": "ucx",
           "network_device": "mlx5_0:1", "network_reason": "UCX drives it", "network_speed": "full"}
NO_NETWORK = {"network_transport": "none", "network_reason": "no UCX", "network_remedy": "Get it"}


def two_hosts(over="rc_verbs/mlx5_0:1", assist="1", **changes):
    """One rank on each host. The first host has the changes, and None takes a fact away."""
    lines = [f"[1,{rank}]<stdout>:sluice-fact {rank} {key} {value}"
             for rank, facts in enumerate([{**HEALTHY, **changes}, HEALTHY])
             for key, value in {"host": f"node{rank}", **facts}.items() if value is not None]
    hosts = hosts_from(Outcome(None, "\n".join(reversed(lines)), ""))
    add_probe(hosts, Outcome(None, "", f"sluice: rank 0: peer 1 over {over}\n"
                                       f"sluice: rank 0: assist thread on CPUs {assist}\n"))
    return hosts


def troubles(**changes):
    host = two_hosts(**changes)[0]
    findings = {**checks.before_launch(host, INSTALLATION),
                **checks.after_launch(host, INSTALLATION, True)}
    return {topic: finding for topic, finding in findings.items() if finding.level is not Level.OK}


class Checks(unittest.TestCase):
    def test_healthy_hosts_draw_no_complaint(self):
        for changes in [{}, {"rdma_device": "mlx5_0"}, {"ucx": None, "network_transport": "ofi"},
                        {"shm": None, "shm_space": None},
                        {"over": "rc_verbs/mlx5_0:1,tcp/eth0", "rdma_device": "mlx5_0"},
                        {"over": "tcp/eth0", "locked_bytes": "65536"},
                        {"cpus": "0-1", "assist": "0-1"}]:
            self.assertEqual(troubles(**changes), {}, changes)

    def test_each_trouble_is_named_with_its_mend(self):
        fault, warning, rdma = Level.FAULT, Level.WARNING, {"rdma_device": "mlx5_0"}
        for changes, topic, level, text, mend in [
            ({"ompi": "5.0.7"}, "Open MPI", fault, "built for 4.1", "--with-ompi"),
            ({"ompi": None}, "Open MPI", fault, "does not run", "Install Open MPI"),
            ({"missing": "/p/probe"}, "component", fault, "/p/probe", "same path"),
            ({"component": None, "unresolved": "libucp.so.0"}, "component", fault, "libucp",
             "LD_LIBRARY_PATH"),
            ({"unresolved": "libucp.so.0"}, "component", fault, "libucp", "LD_LIBRARY_PATH"),
            ({"component": None}, "component", fault, "does not load", "Build Sluice again"),
            ({"locked_bytes": "65536", **rdma}, "locked memory", fault, "64 KiB", "memlock"),
            ({"locked_bytes": str(8 << 30), **rdma}, "locked memory", warning, "8 GiB", "memlock"),
            ({"shm_space": None}, "shared memory", fault, "not a writable", "backing_directory"),
            ({"shm_space": "0 4096 tmpfs"}, "shared memory", fault, "0 B", "remount"),
            ({"shm_space": "16384 4096 tmpfs"}, "shared memory", warning, "64 MiB", "--shm-size"),
            ({"shm_space": "9999999 4096 nfs"}, "shared memory", warning, "on nfs", "tmpfs"),
            ({"sluice": None}, "test window", fault, "another component", "--mca osc"),
            ({"sluice": "1.0.0"}, "test window", fault, "1.0.0", "Install 1.2.3"),
            ({"exchange": "wrong"}, "test window", fault, "wrong sum", "Report"),
            (NO_NETWORK, "network", fault, "no UCX", "Get it"),
            ({"network_speed": "slow", "network_remedy": "Get cxi", "over": "tcp/eth0", **rdma},
             "network", fault, "TCP beside a fast network", "Get cxi"),
            ({"over": "tcp/eth0", **rdma}, "transports", fault, "mlx5_0", "UCX_TLS"),
            ({"assist": "0"}, "assist thread", warning, "keep busy", "one rank fewer"),
            ({"assist": ""}, "assist thread", warning, "not running", "to true"),
        ]:
            with self.subTest(changes):
                found = troubles(**changes)
                self.assertEqual({name: item.level for name, item in found.items()}, {topic: level})
                self.assertIn(text, found[topic].text)
                self.assertIn(mend, found[topic].mend)

    def test_the_network_is_named_with_its_device_and_reason(self):
        self.assertEqual(checks.network(two_hosts()[0], True).text,
                         "ucx 1.13.1 on mlx5_0:1, as UCX drives it")

    def test_one_host_needs_no_network(self):
        self.assertIs(checks.network(two_hosts(**NO_NETWORK)[0], False).level, Level.OK)

    def test_a_window_left_to_the_mpi_is_explained_on_every_host(self):
        hosts = two_hosts(sluice=None)
        add_probe(hosts, Outcome(None, "", "sluice: rank 1: MPI_Win_create: the MPI serves this "
                                           "window, as the host has EFA\n"))
        self.assertEqual(checks.window(hosts[0], INSTALLATION).quoted,
                         ("on node1, the host has EFA",))

    def test_unbound_ranks_that_fill_the_host_leave_no_cpu(self):
        host = two_hosts(cpus="0-1", assist="0-1")[0]
        host.rank_cpus[2] = {0, 1}
        self.assertIs(checks.assist_thread(host).level, Level.WARNING)

    def test_versions_are_compared_across_hosts(self):
        self.assertEqual(dict(checks.across_hosts(two_hosts())), {})
        found = dict(checks.across_hosts(two_hosts(ompi="4.1.4", ucx="1.18.0")))
        self.assertIn("4.1.4 on node0, 4.1.6 on node1", found["Open MPI"].text)
        self.assertIs(found["UCX"].level, Level.WARNING)


if __name__ == "__main__":
    unittest.main()
