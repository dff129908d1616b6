package workspace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"winnow/internal/base/rawjson"
	"winnow/internal/web/apierror"
)

// maxValues bounds what decoding makes of a body: "{}," becomes a whole struct.
const maxValues = 500_000

func errTooLarge(limit int64) error {
	return apierror.New(http.StatusRequestEntityTooLarge, "request_too_large", "the body is over this route's limit of %d bytes", limit)
}

func readBody(from io.Reader, limit int64) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(from, limit+1))
	switch {
	case errors.Is(err, errNoRoom):
		return nil, err
	case err != nil:
		return nil, invalid("reading the body: %v", err)
	case int64(len(body)) > limit:
		return nil, errTooLarge(limit)
	}
	return body, nil
}

// readJSON decodes a body; an empty one is an empty
// object. An unknown field is refused, since a misspelt one would be lost.
func readJSON[T any](body []byte) (T, error) {
	var value T
	if len(bytes.TrimSpace(body)) == 0 {
		return value, nil
	}
	if rawjson.CountValues(body) > maxValues {
		return value, invalid("the body has over %d JSON values; send it in parts", maxValues)
	}
	if !utf8.Valid(body) {
		return value, invalid("the body is not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&value)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:], "the body")
		return value, invalid("%s must be %s; found: %.200s", field, jsonKind(wrong.Type), wrong.Value)
	}
	if err != nil {
		return value, invalid("the body is not the JSON that this route takes: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return value, invalid("the body goes on after its JSON value")
	}
	return value, nil
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a whole number"
	}
}

// queryNumber returns zero for a parameter that is absent.
func queryNumber(r *http.Request, name string) (int, error) {
	if !r.URL.Query().Has(name) {
		return 0, nil
	}
	number, err := strconv.Atoi(r.URL.Query().Get(name))
	if err != nil || number < 1 {
		return 0, invalid("%s must be a whole number from 1", name)
	}
	return number, nil
}

func queryFlag(r *http.Request, name string) (bool, error) {
	set, err := strconv.ParseBool(cmp.Or(r.URL.Query().Get(name), "false"))
	if err != nil {
		return false, invalid("%s must be true or false", name)
	}
	return set, nil
}
