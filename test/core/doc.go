// Package core tests the main job on the built programs: a tool call is judged,
// stored and answered, whatever goes wrong on the way.
package core
