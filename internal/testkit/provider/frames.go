package provider

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// This file is AWS's event stream, with only string headers. A frame is its
// length, its headers' length, a checksum, the headers, the payload and a checksum.

const stringHeader = 7

var be = binary.BigEndian

// Frame returns one frame. The headers are pairs of name and value.
func Frame(payload string, headers ...string) []byte {
	var head []byte
	for i := 0; i < len(headers); i += 2 {
		head = append(append(append(head, byte(len(headers[i]))), headers[i]...), stringHeader)
		head = append(be.AppendUint16(head, uint16(len(headers[i+1]))), headers[i+1]...)
	}
	frame := be.AppendUint32(be.AppendUint32(nil, uint32(16+len(head)+len(payload))), uint32(len(head)))
	frame = append(append(be.AppendUint32(frame, crc32.ChecksumIEEE(frame)), head...), payload...)
	return be.AppendUint32(frame, crc32.ChecksumIEEE(frame))
}

// ChunkFrame returns the frame that holds one event of InvokeModel's stream.
func ChunkFrame(event string) []byte {
	payload := fmt.Sprintf(`{"bytes":%s,"p":"abcdefgh"}`, encode([]byte(event)))
	return Frame(payload, ":event-type", "chunk", ":content-type", "application/json", ":message-type", "event")
}

// ExceptionFrame returns the frame with which Bedrock ends a stream that has failed.
func ExceptionFrame(kind, message string) []byte {
	return Frame(fmt.Sprintf(`{"message":%s}`, encode(message)), ":exception-type", kind, ":content-type", "application/json", ":message-type", "exception")
}

// cutFrame takes the first frame off a stream.
func cutFrame(stream []byte) (headers map[string]string, payload, rest []byte, err error) {
	if len(stream) < 16 || be.Uint32(stream[8:]) != crc32.ChecksumIEEE(stream[:8]) || int(be.Uint32(stream)) > len(stream) {
		return nil, nil, nil, errors.New("a frame is torn")
	}
	end, headEnd := int(be.Uint32(stream))-4, 12+int(be.Uint32(stream[4:]))
	if be.Uint32(stream[end:]) != crc32.ChecksumIEEE(stream[:end]) {
		return nil, nil, nil, errors.New("a frame's checksum is wrong")
	}
	headers = map[string]string{}
	for head := stream[12:headEnd]; len(head) > 0; {
		name, value := head[1:1+head[0]], head[1+head[0]:]
		size := int(be.Uint16(value[1:]))
		headers[string(name)], head = string(value[3:3+size]), value[3+size:]
	}
	return headers, stream[headEnd:end], stream[end+4:], nil
}

// ReadEvent returns the next event of a dialect's stream, as it was framed and as text.
func ReadEvent(dialect Dialect, stream *bufio.Reader) (raw, text []byte, err error) {
	if dialect != (Bedrock{}) {
		for err == nil && !bytes.HasSuffix(raw, []byte("\n\n")) {
			text, err = stream.ReadBytes('\n')
			raw = append(raw, text...)
		}
		return raw, raw, err
	}
	if raw, err = stream.Peek(4); err != nil {
		return nil, nil, err
	}
	raw = make([]byte, be.Uint32(raw))
	if _, err = io.ReadFull(stream, raw); err == nil {
		text, err = framesAsEvents(raw)
	}
	return raw, text, err
}

// framesAsEvents returns the chunks of a stream as server-sent events, up to any
// exception or broken frame.
func framesAsEvents(stream []byte) (out []byte, _ error) {
	for len(stream) > 0 {
		headers, payload, rest, err := cutFrame(stream)
		var content struct {
			Bytes   []byte
			Message string
		}
		var event struct{ Type string }
		switch {
		case err != nil:
			return out, err
		case decode(payload, &content) != nil:
			return out, fmt.Errorf("the payload %q is no chunk", payload)
		case headers[":message-type"] == "exception" && len(rest) == 0:
			return out, &APIError{Code: headers[":exception-type"], Message: content.Message}
		case headers[":message-type"] != "event" || headers[":event-type"] != "chunk" || decode(content.Bytes, &event) != nil:
			return out, fmt.Errorf("a frame has the headers %v and the event %q", headers, content.Bytes)
		}
		out, stream = fmt.Appendf(out, "event: %s\ndata: %s\n\n", event.Type, content.Bytes), rest
	}
	return out, nil
}
