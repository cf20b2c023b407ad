package nodetypes

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryUsualWayToSaveReadsTheSame(t *testing.T) {
	for _, text := range []string{
		"name,cpu,memory,price\nm4,3.5,16Gi,0.2\n",
		"name,cpu,memory (GiB),price (USD/h)\nm4,3.5E+00,1.6E+01,2.0E-01\n",
		"sep=;\nName;CPU;Memory;Price;\n;;;\nm4;3,5;16 GiB;0,20 €;\n",
		"Our types\n\nprice\tname\tMemory (GiB)\tcpu\n$0.20\tm4\t16\t3500m",
		`"name", "cpu", "memory", "price"` + "\n" + `"m4", "3,5", "16384Mi", "0,200"` + "\nm4,3.5,16Gi,.2",
	} {
		types, warnings, err := Parse(text)
		require.NoError(t, err, text)
		require.Len(t, types, 1, text)
		assert.Empty(t, warnings)
		assert.Equal(t, "m4 3500m 16Gi 0.2", fmt.Sprint(types[0].Name, " ", types[0].Allocatable.Cpu(), types[0].Allocatable.Memory(), types[0].Price), text)
	}
}

func TestWhatIsUnclearIsAnError(t *testing.T) {
	for row, want := range map[string]string{
		"m4,4,16,0.2":                  `line 2, column memory: "16" needs a unit`,
		"m4,4,16m,0.2":                 `line 2, column memory: "16m" needs a unit`,
		`m4,4,16Gi,"1,200"`:            "line 2, column price: the comma",
		"m4,4,16Gi,1,2":                `line 2, column 5: "2" has no title`,
		"m4,4,16Gi":                    "line 2, column price: it is empty",
		"m4,4,32.768Mi,0.2":            "line 2, column memory: the point",
		"m4,-4,16Gi,0.2":               "line 2, column cpu",
		"m4,4,16Gi,0":                  "not a price above 0",
		"m4,4,16Gi,0.2\nm4,4,16Gi,0.3": "line 3, column name",
	} {
		_, _, err := Parse("name,cpu,memory,price\n" + row)
		require.ErrorContains(t, err, want, row)
	}
	for header, want := range map[string]string{
		"name,cpu,memory,price (per month)": "give the price of an hour",
		"type,vcpus,memory,price":           "the closest lacks name and cpu",
	} {
		_, _, err := Parse(header + "\nm4,4,16Gi,146")
		assert.ErrorContains(t, err, want, header)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("Title\nname;cpu;memory (Gi);price;nvidia.com/gpu\nm4;4;16;0,2;1\n")
	f.Fuzz(func(t *testing.T, text string) {
		types, _, _ := Parse(text)
		for _, read := range types {
			assert.Positive(t, read.Price)
			assert.Positive(t, read.Allocatable.Cpu().Sign())
			assert.Positive(t, read.Allocatable.Memory().Sign())
		}
	})
}
