package notify

import (
	"context"
	"fmt"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
)

// slackApp sends direct messages as a bot, and hears their buttons in Socket Mode.
type slackApp struct {
	channel Channel
	token   func(ctx context.Context, i int) (string, error) // the bot's, then the app's
}

func (s *slackApp) client(ctx context.Context) (*slack.Client, error) {
	bot, err := s.token(ctx, 0)
	if err != nil {
		return nil, err
	}
	app, err := s.token(ctx, 1)
	return slack.New(bot, slack.OptionAppLevelToken(app), slack.OptionAPIURL(s.channel.URL+"/")), err
}

// plain is text in which Slack reads no mention, link, markup or emoji.
func plain(text string) *slack.TextBlockObject {
	return &slack.TextBlockObject{Type: slack.PlainTextType, Text: text, Emoji: new(false)}
}

func (s *slackApp) send(ctx context.Context, m message) (string, error) {
	api, err := s.client(ctx)
	if err != nil {
		return "", err
	}
	blocks := []slack.Block{slack.NewHeaderBlock(plain(m.title)), slack.NewSectionBlock(plain(m.text()), nil, nil)}
	var buttons []slack.BlockElement
	for _, b := range m.buttons {
		buttons = append(buttons, slack.NewButtonBlockElement(b.label, b.ticket, plain(b.label)))
	}
	if len(buttons) > 0 {
		blocks = append(blocks, slack.NewActionBlock("answers", buttons...))
	}
	// The text outside the blocks is read as markup, so it has only Belay's own words.
	conversation, at, err := api.PostMessageContext(ctx, s.channel.User, slack.MsgOptionText(m.title, true), slack.MsgOptionBlocks(blocks...))
	if err != nil {
		return "", fmt.Errorf("the message was refused by Slack: %w", err)
	}
	return conversation + " " + at, nil
}

func (s *slackApp) withdraw(ctx context.Context, handle string) error {
	api, err := s.client(ctx)
	if err == nil {
		conversation, at, _ := strings.Cut(handle, " ")
		_, _, err = api.DeleteMessageContext(ctx, conversation, at)
	}
	return err
}

func (s *slackApp) listen(ctx context.Context, connected func(), pressed func(ticket, from string)) error {
	api, err := s.client(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	socket, ended := socketmode.New(api), make(chan error, 1)
	go func() { ended <- socket.RunContext(ctx) }()
	for {
		select {
		case err := <-ended:
			return fmt.Errorf("the connection to Slack ended: %w", err)
		case e := <-socket.Events:
			switch data := e.Data.(type) {
			case *socketmode.ConnectedEvent:
				connected()
			case *slack.ConnectionErrorEvent:
				return fmt.Errorf("cannot connect to Slack: %w", data)
			case slack.InteractionCallback:
				_ = socket.AckCtx(ctx, e.Request.EnvelopeID, nil) // if Slack sends it again, it is a replay
				for _, action := range data.ActionCallback.BlockActions {
					pressed(action.Value, data.User.ID)
				}
			}
		}
	}
}
