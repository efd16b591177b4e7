package config

import _ "embed"

// Settings is an authority.yaml with every setting explained and commented out.
//
//go:embed authority.yaml
var Settings string
