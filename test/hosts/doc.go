// Package hosts tests the hooks in the real agent hosts, against a scripted
// model. The tests need Linux, root and the hosts that .ci/hosts installs:
//
//	AGENT_HOSTS_DIR=$(.ci/hosts) go test ./test/hosts/
//
// Each run of a host is as nobody, with a throw-away home and an environment
// of its own, on a network that holds only the model.
package hosts
