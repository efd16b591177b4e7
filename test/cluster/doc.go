// Package cluster tests three nodes as real processes on loopback: how they are
// set up and run, and what their clients see while nodes are killed, paused and
// cut off.
package cluster
