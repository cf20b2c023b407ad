package html

import (
	"bytes"
	"fmt"
	"html/template"
	"io"

	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	"github.com/role-scheduler/role-scheduler/internal/message"
)

// WriteDocument writes a document as a page with no script. It writes nothing unless the whole page is ready.
func WriteDocument(w io.Writer, document *output.Document) error {
	style, err := concatenate("assets/*.css")
	if err != nil {
		return err
	}
	layout, err := template.New("document.html").Funcs(template.FuncMap{"text": message.Escape}).ParseFS(assets, "assets/document.html")
	if err != nil {
		return err
	}
	var page bytes.Buffer
	err = layout.Execute(&page, struct {
		*output.Document
		Style     template.CSS
		StyleHash string
	}{document, template.CSS(style), hash(style)}) //nolint:gosec // The style is our own.
	if err != nil {
		return fmt.Errorf("making the HTML report: %w", err)
	}
	_, err = page.WriteTo(w)
	return err
}
