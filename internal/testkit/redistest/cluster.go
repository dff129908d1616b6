package redistest

import (
	"context"
	"net"
	"strconv"
	"strings"
	"testing"

	"winnow/internal/testkit/testenv"
)

// A Cluster is its masters, and then a replica for each of the first few.
type Cluster []*Server

// StartCluster runs a cluster until the test ends. The nodes that are left go
// on serving when one is lost, and a replica takes over only when told to.
func StartCluster(t testing.TB, masters, replicas int) Cluster {
	t.Helper()
	const slots = 16384
	ctx := context.Background()
	var cluster Cluster
	for i := range masters + replicas {
		var bus string
		node := start(t, func() []string {
			bus = strconv.Itoa(testenv.FreePort(t))
			return []string{
				"--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-require-full-coverage", "no",
				"--cluster-node-timeout", "600000", "--repl-diskless-sync-delay", "0",
			}
		})
		node.Do(t, "cluster", "set-config-epoch", i+1)
		if i < masters {
			node.Do(t, "cluster", "addslotsrange", i*slots/masters, (i+1)*slots/masters-1)
		}
		host, port, _ := net.SplitHostPort(node.Addr)
		for _, earlier := range cluster {
			earlier.Do(t, "cluster", "meet", host, port, bus)
		}
		cluster = append(cluster, node)
	}
	for i, replica := range cluster[masters:] {
		master := cluster[i].Do(t, "cluster", "myid")
		Eventually(t, "a replica finds its master", func() bool { return replica.Client.Do(ctx, "cluster", "replicate", master).Err() == nil })
		Eventually(t, "a replica is in step", func() bool {
			return strings.Contains(replica.Client.Info(ctx, "replication").Val(), "master_link_status:up")
		})
	}
	for _, node := range cluster {
		Eventually(t, "the cluster forms", func() bool {
			info := node.Client.ClusterInfo(ctx).Val()
			return strings.Contains(info, "cluster_state:ok") && strings.Contains(info, "cluster_slots_ok:16384")
		})
	}
	return cluster
}
