package files

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

// ReadAll reads up to limit bytes of text that will be written out again, as UTF-8 with LF line
// ends. It refuses a byte that is not valid UTF-8, because replacing it would change the text.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	text, err := decodeAll(r, limit)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d: its encoding is not UTF-8; %s", number, EncodingAdvice)
		}
	}
	return io.ReadAll(transform.NewReader(bytes.NewReader(text), normalizer{}))
}

// ReadDocument reads a file that holds one document, as UTF-8 with LF line ends.
func ReadDocument(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := decodeAll(file, limits.DocumentBytes)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(transform.NewReader(bytes.NewReader(text), normalizer{}))
}

func decodeAll(r io.Reader, limit int) ([]byte, error) {
	limited := &io.LimitedReader{R: r, N: int64(limit) + 1}
	decoded, err := decode(limited)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(decoded)
	if limited.N == 0 {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return text, err
}

// UntilDone returns what read returns, or gives up when ctx is done. Nothing can interrupt a read
// from a stalled pipe, so read may go on in the background.
func UntilDone[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
