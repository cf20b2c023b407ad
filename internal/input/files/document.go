package files

import (
	"fmt"
	"io"
	"os"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

// ReadAll reads text in any encoding as UTF-8, and refuses more than limit bytes of it.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limit {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return UTF8(data)
}

// ReadDocument reads a file that holds one document.
func ReadDocument(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file, limits.DocumentBytes)
}
