package admin

// Connected reports whether the authority can be reached just now, and how many
// times the connection has come back.
func (c *Client) Connected() (up bool, returns uint64) {
	return c.conn.NATS.IsConnected(), c.conn.NATS.Stats().Reconnects
}
