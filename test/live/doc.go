// Package live tests asks on the built programs: links, forwarding, terminals,
// grants and roles, and what becomes of each when a process dies.
package live
