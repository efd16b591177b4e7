// Package protocol holds what travels between an authority and its clients:
// the JSON types, the NATS subjects and the limits. docs/protocol.md describes
// the exchanges; package client carries them out.
//
// Every type's zero value permits nothing. Later releases may add fields, so a
// reader ignores those that it does not know.
package protocol
