package reviewer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"

	"github.com/agent-authority/authority/protocol"
)

// maxTokens leaves a model room to think before its short answer.
const maxTokens = 4096

// api is a way of talking to a model.
type api string

const (
	anthropicAPI api = "anthropic"
	openAIAPI    api = "openai"
)

// provider is an API's maker.
type provider struct {
	url, keyVariable string
	complete         func(c config, ctx context.Context, system, data string) (string, protocol.Tokens, error)
}

var providers = map[api]provider{
	anthropicAPI: {"https://api.anthropic.com", "ANTHROPIC_API_KEY", config.messages},
	openAIAPI:    {"https://api.openai.com/v1", "OPENAI_API_KEY", config.chat},
}

// direct follows no redirect, which would take the key and the call elsewhere.
var direct = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

var (
	errRefused    = errors.New("the model refused to answer")
	errUnfinished = errors.New("the model's answer was cut short")
)

// apiError is an error that the API answered with. Its detail may repeat the request or
// the key, so it is no part of the message, which is logged.
type apiError struct {
	status int
	detail string
}

func (e apiError) Error() string {
	return fmt.Sprintf("the model's API answered %d %s", e.status, map[bool]string{true: "Overloaded", false: http.StatusText(e.status)}[e.status == 529])
}

// complete makes one request, and never a second: a person is quicker than a retry.
func (c config) complete(ctx context.Context, system, data string) (string, protocol.Tokens, error) {
	text, tokens, err := providers[c.API].complete(c, ctx, system, data)
	if e, ok := errors.AsType[*anthropic.Error](err); ok {
		err = apiError{e.StatusCode, e.Message}
	} else if e, ok := errors.AsType[*openai.Error](err); ok {
		err = apiError{e.StatusCode, e.Message}
	} else if ctx.Err() != nil {
		err = errors.New("the model did not answer in time")
	} else if e, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("the model cannot be reached: %w", e.Err)
	} else if err != nil && !errors.Is(err, errRefused) && !errors.Is(err, errUnfinished) {
		err = errors.New("the server's answer is not one of the " + string(c.API) + " API")
	}
	return text, tokens, err
}

// messages and chat make a service and not a whole client, which would take an address,
// headers and other keys from the environment.
func (c config) messages(ctx context.Context, system, data string) (text string, _ protocol.Tokens, _ error) {
	options := []anthropicoption.RequestOption{anthropicoption.WithBaseURL(c.URL), anthropicoption.WithHTTPClient(direct), anthropicoption.WithMaxRetries(0)}
	if c.key != "" {
		options = append(options, anthropicoption.WithAPIKey(c.key))
	}
	service := anthropic.NewMessageService(options...)
	reply, err := service.New(ctx, anthropic.MessageNewParams{
		Model: c.Model, MaxTokens: maxTokens,
		System:       []anthropic.TextBlockParam{{Text: system}},
		Messages:     []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(data))},
		OutputConfig: anthropic.OutputConfigParam{Format: anthropic.JSONOutputFormatParam{Schema: schema}},
	})
	if err != nil || reply == nil {
		return "", protocol.Tokens{}, err
	}
	for _, block := range reply.Content {
		if block.Type == "text" {
			text += block.Text
		}
	}
	used := reply.Usage
	return text, tokensOf(used.InputTokens+used.CacheCreationInputTokens+used.CacheReadInputTokens, used.OutputTokens),
		ending(reply.StopReason == anthropic.StopReasonRefusal, reply.StopReason == anthropic.StopReasonEndTurn)
}

func (c config) chat(ctx context.Context, system, data string) (string, protocol.Tokens, error) {
	options := []openaioption.RequestOption{openaioption.WithBaseURL(c.URL), openaioption.WithHTTPClient(direct), openaioption.WithMaxRetries(0)}
	if c.key != "" {
		options = append(options, openaioption.WithAPIKey(c.key))
	}
	service := openai.NewChatCompletionService(options...)
	reply, err := service.New(ctx, openai.ChatCompletionNewParams{
		Model: c.Model, MaxCompletionTokens: openai.Int(maxTokens),
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(system), openai.UserMessage(data)},
		ResponseFormat: openai.ChatCompletionNewParamsResponseFormatUnion{OfJSONSchema: &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "verdict", Strict: openai.Bool(true), Schema: schema},
		}},
	})
	if err != nil || reply == nil || len(reply.Choices) == 0 {
		return "", protocol.Tokens{}, err
	}
	choice := reply.Choices[0]
	return choice.Message.Content, tokensOf(reply.Usage.PromptTokens, reply.Usage.CompletionTokens),
		ending(choice.Message.Refusal != "" || choice.FinishReason == "content_filter", choice.FinishReason == "stop")
}

func ending(refused, finished bool) error {
	switch {
	case refused:
		return errRefused
	case !finished:
		return errUnfinished
	}
	return nil
}

func tokensOf(input, output int64) protocol.Tokens {
	return protocol.Tokens{Input: uint32(max(input, 0)), Output: uint32(max(output, 0))}
}
