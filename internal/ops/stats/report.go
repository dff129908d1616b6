package stats

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"winnow/internal/web/local"
)

// FetchExperiments is [Recorder.Experiments] for another process.
func FetchExperiments(ctx context.Context, server local.Server, name string) (Experiments, error) {
	base, err := url.Parse(server.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return Experiments{}, errors.New("--admin-url must be a URL such as https://winnow.example")
	}
	target := base.JoinPath("api", "experiments")
	target.RawQuery = url.Values{"name": {name}}.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return Experiments{}, err
	}
	if server.Token != "" {
		request.Header.Set("Authorization", "Bearer "+server.Token)
	}
	response, err := server.Client.Do(request)
	if err != nil {
		return Experiments{}, fmt.Errorf("no winnow answers at %s (give its --admin-listen, or read a stopped one's --store): %w", base.Redacted(), errors.Unwrap(err))
	}
	defer response.Body.Close()

	var reply struct {
		Experiments
		Error struct{ Message string }
	}
	err = json.NewDecoder(response.Body).Decode(&reply)
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return Experiments{}, fmt.Errorf("%s answered %s: give its --admin-token", base.Redacted(), response.Status)
	case reply.Error.Message != "":
		return Experiments{}, fmt.Errorf("%s answered %s: %s", base.Redacted(), response.Status, strings.TrimPrefix(reply.Error.Message, "winnow: "))
	case err != nil || reply.Experiments.Experiments == nil:
		return Experiments{}, fmt.Errorf("%s answered %s, but not as winnow's admin listener does", base.Redacted(), response.Status)
	}
	return reply.Experiments, nil
}

// WriteText prints the experiments for a person.
func (e Experiments) WriteText(w io.Writer) error {
	var texts []string
	for _, report := range e.Experiments {
		texts = append(texts, report.Text())
	}
	const none = "No experiment has run. Name its arms under \"experiment\" in the config file.\n"
	_, err := io.WriteString(w, cmp.Or(strings.Join(texts, "\n"), none))
	return err
}
