package apierror

import "net/http"

// Handler serves a function that answers a request, or returns the error that does.
func Handler(handle func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			Write(w, err)
		}
	}
}
