// Package yolo tests the yolo window on real parts: its reach, its expiry, the
// breaker, `authority run`, and the notifications that they cause.
package yolo
