package endpoint

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/smithy-go/eventstream"

	"winnow/internal/base/rawjson"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

// preludeBytes is the size of a frame's prelude, which holds the frame's length, the
// length of its headers, and a checksum of those two lengths.
const preludeBytes = 12

// Frames is the binary framing of Amazon Bedrock's streams. A frame of InvokeModel
// holds one event in base64, and a frame of Converse is the event itself.
type Frames struct{}

func bedrockFrames(*url.URL) Framing { return Frames{} }

// ContentType implements Framing.
func (Frames) ContentType() string { return "application/vnd.amazon.eventstream" }

// Events implements Framing.
func (Frames) Events(body io.Reader) func() (wire.Event, error) {
	scanner, decoder := newScanner(body, cutFrame), eventstream.NewDecoder()
	var payload []byte
	return func() (wire.Event, error) {
		if !scanner.Scan() {
			return wire.Event{}, whyStopped(scanner)
		}
		frame, err := decoder.Decode(bytes.NewReader(scanner.Bytes()), payload)
		// The error is not wrapped, so that callers do not mistake an io.EOF inside a frame
		// for the end of the stream.
		if err != nil {
			return wire.Event{}, errors.New("a frame of the stream is broken: " + err.Error())
		}
		payload = frame.Payload
		return frameEvent(frame, scanner.Bytes())
	}
}

// cutFrame is a bufio.SplitFunc. It verifies a frame's stated length before it waits for
// the rest of the frame.
func cutFrame(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) >= preludeBytes {
		switch size := int64(binary.BigEndian.Uint32(data)); {
		case size < preludeBytes || crc32.ChecksumIEEE(data[:8]) != binary.BigEndian.Uint32(data[8:]):
			return 0, nil, errors.New("a frame of the stream is broken: its length does not fit its checksum")
		case size > MaxEvent:
			return 0, nil, ErrTooLarge
		case size <= int64(len(data)):
			return int(size), data[:size], nil
		}
	}
	if atEOF && len(data) > 0 {
		return 0, nil, errors.New("the stream ended inside a frame")
	}
	return 0, nil, nil
}

func frameEvent(frame eventstream.Message, raw []byte) (event wire.Event, err error) {
	header := func(name string) string {
		value, _ := frame.Headers.Get(name).(eventstream.StringValue)
		return string(value)
	}
	event = wire.Event{Raw: raw, Data: frame.Payload}
	switch {
	case header(":message-type") != "event":
		kind, message := cmp.Or(header(":exception-type"), header(":error-code")), cmp.Or(event.Data.Get("message").Text(), header(":error-message"))
		event.Kind, event.Data = wire.Fatal, rawjson.Object().WithText("message", kind+": "+message)
	case header(":event-type") == "chunk":
		if event.Data, err = base64.StdEncoding.DecodeString(event.Data.Get("bytes").Text()); err != nil || len(event.Data) == 0 {
			return event, errors.New("a chunk of the stream does not hold an event in base64")
		}
	}
	return event, nil
}

// exceptions maps each type of error that can end a stream to Bedrock's name for that
// error.
var exceptions = map[string]string{
	"rate_limit_error": "throttlingException", "overloaded_error": "serviceUnavailableException",
	"timeout_error": "modelTimeoutException", "invalid_request_error": "validationException",
}

// Append implements Framing. This framing has no comments with which to keep a stream
// alive, so Append uses Anthropic's event of type "ping" for that.
func (Frames) Append(dst []byte, event wire.Event, _ int) []byte {
	switch {
	case event.Raw != nil && (event.Kind == wire.Fatal || event.Kind == wire.Filler):
		return append(dst, event.Raw...)
	case event.Kind == wire.Fatal:
		failure := event.Data.Get("error")
		kind := cmp.Or(exceptions[failure.Get("type").Text()], "internalServerException")
		return appendFrame(dst, "exception", kind, rawjson.Object().WithText("message", failure.Get("message").Text()))
	case event.Data == nil:
		event.Data = rawjson.Value(`{"type":"ping"}`)
	}
	return appendFrame(dst, "event", "chunk", append(base64.StdEncoding.AppendEncode([]byte(`{"bytes":"`), event.Data), `"}`...))
}

func appendFrame(dst []byte, class, kind string, payload []byte) []byte {
	out := bytes.NewBuffer(dst)
	// Writing to a bytes.Buffer cannot fail, so the error is ignored.
	_ = eventstream.NewEncoder().Encode(out, eventstream.Message{Payload: payload, Headers: eventstream.Headers{
		{Name: ":" + class + "-type", Value: eventstream.StringValue(kind)},
		{Name: ":content-type", Value: eventstream.StringValue("application/json")},
		{Name: ":message-type", Value: eventstream.StringValue(class)},
	}})
	return out.Bytes()
}

// End implements Framing.
func (Frames) End(dst []byte, _ int) []byte { return dst }

var awsErrorTypes = map[int]string{
	http.StatusUnauthorized: "UnrecognizedClientException", http.StatusForbidden: "AccessDeniedException",
	http.StatusNotFound: "ResourceNotFoundException", http.StatusServiceUnavailable: "ServiceUnavailableException",
}

// writeAWSError answers in the shape from which AWS's SDKs make their exceptions.
func writeAWSError(w http.ResponseWriter, failure *apierror.Error) {
	kind := "ValidationException"
	if failure.Status >= http.StatusInternalServerError {
		kind = "InternalServerException"
	}
	w.Header().Set("X-Amzn-Errortype", cmp.Or(awsErrorTypes[failure.Status], kind))
	failure.WriteAs(w, rawjson.Object().WithText("message", "winnow: "+failure.Message).WithText("code", failure.Code))
}

// controlHost returns the host that lists Bedrock's models. At AWS, that is a different
// host from the one that runs the models. Any other host, such as a gateway, is expected
// to do both jobs.
func controlHost(host string) string {
	if rest, ok := strings.CutPrefix(host, "bedrock-runtime"); ok && strings.HasSuffix(host, ".amazonaws.com") {
		return "bedrock" + rest
	}
	return host
}
