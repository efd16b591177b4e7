package edit

import (
	"errors"
	"strings"

	"github.com/tailscale/hujson"
)

// Chain returns a valid policy's text with a link at the end of its authorizerChain.
func Chain(text, link string) (string, error) {
	const key = "authorizerChain"
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return "", err
	}
	policy, ok := root.Value.(*hujson.Object)
	if !ok {
		return "", errors.New("the policy is not an object")
	}
	if last(policy, key, true) < 0 {
		insert(policy, len(policy.Members), key, &hujson.Array{})
	}
	chain, ok := policy.Members[last(policy, key, true)].Value.Value.(*hujson.Array)
	if !ok {
		return "", errors.New("the policy's " + key + " is not a list")
	}
	added := hujson.Value{Value: quoted(link)}
	if len(chain.Elements) > 0 {
		added.BeforeExtra = hujson.Extra(" ")
	}
	chain.Elements = append(chain.Elements, added)
	return strings.TrimSuffix(string(root.Pack()), "\n"), nil
}
