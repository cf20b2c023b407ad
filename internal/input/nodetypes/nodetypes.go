// Package nodetypes reads a table of machine types and prices, as a spreadsheet saves it.
package nodetypes

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/message"
)

const (
	columnName, columnCPU, columnMemory, columnPrice = "name", "cpu", "memory", "price"
	columnPods, columnArch, columnPool               = "pods", "arch", "pool"

	maxBytes = 16 << 20
)

var requiredColumns = []string{columnName, columnCPU, columnMemory, columnPrice}

// Load reads the types in a file. The warnings name the columns that it passed over.
func Load(ctx context.Context, path string) (types []cluster.NodeType, warnings []string, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, nil, fmt.Errorf("%s: is a folder; give a CSV file", message.Escape(path))
	}
	walker := files.Walker{Visit: func(file files.File) error {
		if !file.Named {
			return fmt.Errorf("%s: is a workbook or an archive; save it as CSV", message.Escape(path))
		}
		text, err := files.ReadAll(file.Text, maxBytes)
		if err == nil {
			types, warnings, err = Parse(string(text))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		return nil
	}}
	if err = walker.Walk(ctx, path); err == nil && len(types) == 0 {
		err = fmt.Errorf("%s: lists no type", message.Escape(path))
	}
	return types, warnings, err
}

// column is a title such as "Memory (GiB)".
type column struct{ name, unit string }

var titleWithUnit = regexp.MustCompile(`^(.*?)\s*[(\[](.*)[)\]]$`)

func columnOf(title string) column {
	title = strings.TrimSpace(title)
	if parts := titleWithUnit.FindStringSubmatch(title); parts != nil {
		return column{strings.ToLower(parts[1]), parts[2]}
	}
	return column{name: strings.ToLower(title)}
}

// Parse finds the header, and with it the separator, and reads the rows below.
func Parse(text string) (types []cluster.NodeType, warnings []string, err error) {
	rows, columns := findHeader(text)
	if rows == nil {
		return nil, nil, fmt.Errorf("no line has the columns %s%s", strings.Join(requiredColumns, ", "), hintAt(columns))
	}
	for i, c := range columns {
		if line, _ := rows.FieldPos(i); c.name != "" && slices.IndexFunc(columns, func(other column) bool { return other.name == c.name }) < i {
			return nil, nil, fmt.Errorf("line %d: there are two columns called %q", line, c.name)
		}
		if c.name != "" && !c.isRead() {
			warnings = append(warnings, fmt.Sprintf("the column %q of the types is not read; a resource needs its full name, such as nvidia.com/gpu", c.name))
		}
	}
	for {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return types, warnings, nil
		}
		if err != nil {
			return nil, nil, err
		}
		first := strings.TrimSpace(strings.Join(cells, ""))
		if first == "" || strings.HasPrefix(first, "#") || isHeader(columnsOf(cells)) {
			continue
		}
		line, _ := rows.FieldPos(0)
		t, err := readRow(columns, cells)
		if err != nil {
			return nil, nil, fmt.Errorf("line %d, %w", line, err)
		}
		earlier := slices.IndexFunc(types, func(other cluster.NodeType) bool { return other.Name == t.Name && other.Pool == t.Pool })
		if earlier < 0 {
			types = append(types, t)
		} else if !equality.Semantic.DeepEqual(types[earlier], t) {
			return nil, nil, fmt.Errorf("line %d, column name: %q is listed already, with other values", line, t.Name)
		}
	}
}

func columnsOf(cells []string) []column {
	columns := make([]column, len(cells))
	for i, cell := range cells {
		columns[i] = columnOf(cell)
	}
	return columns
}

func missingFrom(columns []column) []string {
	return slices.DeleteFunc(slices.Clone(requiredColumns), func(name string) bool {
		return slices.ContainsFunc(columns, func(c column) bool { return c.name == name })
	})
}

func isHeader(columns []column) bool { return len(missingFrom(columns)) == 0 }

// findHeader returns a reader that stands just after the header. With no header, it returns only the line that comes closest.
func findHeader(text string) (*csv.Reader, []column) {
	var closest []column
	for _, separator := range ",;\t|" {
		rows := csv.NewReader(strings.NewReader(text))
		rows.Comma, rows.FieldsPerRecord, rows.LazyQuotes, rows.TrimLeadingSpace = separator, -1, true, separator != '\t'
		for cells, err := rows.Read(); err == nil; cells, err = rows.Read() {
			columns := columnsOf(cells)
			if isHeader(columns) {
				return rows, columns
			}
			if len(missingFrom(columns)) < len(missingFrom(closest)) {
				closest = columns
			}
		}
	}
	return nil, closest
}

func hintAt(closest []column) string {
	if closest == nil {
		return ""
	}
	return "; the closest lacks " + strings.Join(missingFrom(closest), " and ")
}

func (c column) isResource() bool {
	return slices.Contains([]string{columnCPU, columnMemory, columnPods, string(corev1.ResourceEphemeralStorage)}, c.name) ||
		strings.Contains(c.name, "/") && strings.Contains(c.name, ".") || strings.HasPrefix(c.name, corev1.ResourceHugePagesPrefix)
}

func (c column) isRead() bool {
	return c.isResource() || slices.Contains([]string{columnName, columnPrice, columnArch, columnPool}, c.name)
}

func readRow(columns []column, cells []string) (cluster.NodeType, error) {
	t := cluster.NodeType{Allocatable: corev1.ResourceList{}}
	for i := range max(len(columns), len(cells)) {
		cell := ""
		if i < len(cells) {
			cell = strings.TrimSpace(cells[i])
		}
		if i >= len(columns) || columns[i].name == "" && i > 0 {
			if cell != "" {
				return t, fmt.Errorf("column %d: %q has no title; a number with a comma needs quotes", i+1, cell)
			}
			continue
		}
		if err := columns[i].read(cell, &t); err != nil {
			return t, fmt.Errorf("column %s: %w", message.Escape(columns[i].name), err)
		}
	}
	return t, nil
}

func (c column) read(cell string, t *cluster.NodeType) (err error) {
	switch {
	case cell == "" && slices.Contains(requiredColumns, c.name):
		return errors.New("it is empty")
	case cell == "":
	case c.name == columnName:
		if t.Name = cell; len(validation.IsValidLabelValue(cell)) > 0 {
			return fmt.Errorf("%q cannot be the value of a node's label", cell)
		}
	case c.name == columnPool:
		t.Pool = cell
	case c.name == columnArch:
		t.Arch = strings.NewReplacer("x86_64", "amd64", "x86-64", "amd64", "aarch64", "arm64").Replace(strings.ToLower(cell))
	case c.name == columnPrice:
		t.Price, err = c.parsePrice(cell)
	case c.isResource():
		t.Allocatable[corev1.ResourceName(strings.NewReplacer("-2mi", "-2Mi", "-1gi", "-1Gi").Replace(c.name))], err = c.parseAmount(cell)
	}
	return err
}
