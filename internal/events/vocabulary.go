package events

import "encoding/json"

// The event types.
const (
	TypePolicyLoaded     Type = "policy.loaded"
	TypePolicyTrusted    Type = "policy.trusted"
	TypeSessionOpened    Type = "session.opened"
	TypeSessionIdle      Type = "session.idle"
	TypeSessionClosed    Type = "session.closed"
	TypeIntentReceived   Type = "intent.received"
	TypeAskOpened        Type = "ask.opened"
	TypeLinkRuled        Type = "link.ruled"
	TypeAskOffered       Type = "ask.offered"
	TypeDecisionMade     Type = "decision.made"
	TypeCallReported     Type = "call.reported"
	TypeGrantAdded       Type = "grant.added"
	TypeGrantRevoked     Type = "grant.revoked"
	TypeYoloArmed        Type = "yolo.armed"
	TypeYoloDisarmed     Type = "yolo.disarmed"
	TypePrincipalAdded   Type = "principal.added"
	TypePrincipalRenewed Type = "principal.renewed"
	TypePrincipalChanged Type = "principal.changed"
	TypePrincipalRevoked Type = "principal.revoked"
	TypeCheckpoint       Type = "log.checkpoint"
	TypeLogRestored      Type = "log.restored"
	TypeLogErased        Type = "log.erased"
	TypeLogDropped       Type = "log.dropped"
	TypeLogStart         Type = "log.start"
	TypeNotifyHandled    Type = "notify.handled"
)

type kind struct {
	decode    func([]byte) (Data, error)
	ignorable bool
	erasable  bool
}

var vocabulary = map[Type]kind{
	TypePolicyLoaded:     {decode: decode[PolicyLoaded]},
	TypePolicyTrusted:    {decode: decode[PolicyTrusted]},
	TypeSessionOpened:    {decode: decode[SessionOpened]},
	TypeSessionIdle:      {decode: decode[SessionIdle]},
	TypeSessionClosed:    {decode: decode[SessionClosed]},
	TypeIntentReceived:   {decode: decode[IntentReceived], erasable: true},
	TypeAskOpened:        {decode: decode[AskOpened], erasable: true},
	TypeLinkRuled:        {decode: decode[LinkRuled], erasable: true},
	TypeAskOffered:       {decode: decode[AskOffered], erasable: true},
	TypeDecisionMade:     {decode: decode[DecisionMade], erasable: true},
	TypeCallReported:     {decode: decode[CallReported]},
	TypeGrantAdded:       {decode: decode[GrantAdded], erasable: true},
	TypeGrantRevoked:     {decode: decode[GrantRevoked]},
	TypeYoloArmed:        {decode: decode[YoloArmed]},
	TypeYoloDisarmed:     {decode: decode[YoloDisarmed]},
	TypePrincipalAdded:   {decode: decode[PrincipalAdded]},
	TypePrincipalRenewed: {decode: decode[PrincipalRenewed]},
	TypePrincipalChanged: {decode: decode[PrincipalChanged]},
	TypePrincipalRevoked: {decode: decode[PrincipalRevoked]},
	TypeCheckpoint:       {decode: decode[Checkpoint]},
	TypeLogRestored:      {decode: decode[LogRestored]},
	TypeLogErased:        {decode: decode[LogErased]},
	TypeLogDropped:       {decode: decode[LogDropped]},
	TypeLogStart:         {decode: decode[LogStart]},
	TypeNotifyHandled:    {decode: decode[NotifyHandled], ignorable: true},
}

func decode[T Data](raw []byte) (Data, error) {
	var data T
	err := json.Unmarshal(raw, &data)
	return data, err
}

// Unknown is the data of an event that a later release wrote.
type Unknown struct{ Name Type }

// Type implements Data.
func (u Unknown) Type() Type { return u.Name }

// Type implements Data.
func (PolicyLoaded) Type() Type { return TypePolicyLoaded }

// Type implements Data.
func (PolicyTrusted) Type() Type { return TypePolicyTrusted }

// Type implements Data.
func (SessionOpened) Type() Type { return TypeSessionOpened }

// Type implements Data.
func (SessionIdle) Type() Type { return TypeSessionIdle }

// Type implements Data.
func (SessionClosed) Type() Type { return TypeSessionClosed }

// Type implements Data.
func (IntentReceived) Type() Type { return TypeIntentReceived }

// Type implements Data.
func (AskOpened) Type() Type { return TypeAskOpened }

// Type implements Data.
func (LinkRuled) Type() Type { return TypeLinkRuled }

// Type implements Data.
func (AskOffered) Type() Type { return TypeAskOffered }

// Type implements Data.
func (DecisionMade) Type() Type { return TypeDecisionMade }

// Type implements Data.
func (CallReported) Type() Type { return TypeCallReported }

// Type implements Data.
func (GrantAdded) Type() Type { return TypeGrantAdded }

// Type implements Data.
func (GrantRevoked) Type() Type { return TypeGrantRevoked }

// Type implements Data.
func (YoloArmed) Type() Type { return TypeYoloArmed }

// Type implements Data.
func (YoloDisarmed) Type() Type { return TypeYoloDisarmed }

// Type implements Data.
func (PrincipalAdded) Type() Type { return TypePrincipalAdded }

// Type implements Data.
func (PrincipalRenewed) Type() Type { return TypePrincipalRenewed }

// Type implements Data.
func (PrincipalChanged) Type() Type { return TypePrincipalChanged }

// Type implements Data.
func (PrincipalRevoked) Type() Type { return TypePrincipalRevoked }

// Type implements Data.
func (Checkpoint) Type() Type { return TypeCheckpoint }

// Type implements Data.
func (LogRestored) Type() Type { return TypeLogRestored }

// Type implements Data.
func (LogErased) Type() Type { return TypeLogErased }

// Type implements Data.
func (LogDropped) Type() Type { return TypeLogDropped }

// Type implements Data.
func (LogStart) Type() Type { return TypeLogStart }

// Type implements Data.
func (NotifyHandled) Type() Type { return TypeNotifyHandled }
