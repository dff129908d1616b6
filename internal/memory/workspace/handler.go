package workspace

import (
	"net/http"

	"winnow/internal/web"
)

// A Handler answers a request in a workspace, or returns the error that does.
type Handler func(w http.ResponseWriter, r *http.Request, ws Workspace) error

// Gives serves a function whose result is the JSON answer.
func Gives[Out any](answer func(*http.Request, Workspace) (Out, error)) Handler {
	return func(w http.ResponseWriter, r *http.Request, ws Workspace) error {
		out, err := answer(r, ws)
		if err != nil {
			return err
		}
		ws.beginAnswer(w)
		return web.WriteJSON(w, http.StatusOK, out)
	}
}

// Takes serves a function of a JSON body.
func Takes[In, Out any](status int, answer func(*http.Request, Workspace, In) (Out, error)) Handler {
	return func(w http.ResponseWriter, r *http.Request, ws Workspace) error {
		in, err := readJSON[In](ws.body)
		if err != nil {
			return err
		}
		out, err := answer(r, ws, in)
		if err != nil {
			return err
		}
		ws.beginAnswer(w)
		return web.WriteJSON(w, status, out)
	}
}

// Does serves a function that has nothing to say.
func Does(act func(*http.Request, Workspace) error) Handler {
	return func(w http.ResponseWriter, r *http.Request, ws Workspace) error {
		err := act(r, ws)
		if err == nil {
			w.WriteHeader(http.StatusNoContent)
		}
		return err
	}
}
