// Package limits holds the bounds on input, past which it is refused rather than allowed to
// exhaust memory or time. docs/reference/inputs.md lists them.
package limits

const (
	// Nodes is the most nodes in a cluster.
	Nodes = 50_000
	// Pods is the most pods in a cluster, after workloads are expanded.
	Pods = 1_000_000

	// UnpackedBytes is the most input in all, after unpacking.
	UnpackedBytes int64 = 8 << 30
	// DocumentBytes is the largest single object or line. A list is bounded item by item.
	DocumentBytes = 16 << 20
	// DocumentValues is the most values in one YAML object, as the parser needs much memory for each.
	DocumentValues = 1_000_000
	// HeldBytes is the most that may wait in memory for the end of its file: a zip archive that
	// cannot be read in place, or items that take their kind from a list that names it last.
	HeldBytes = 1 << 30

	// DocumentDepth is how deep objects and arrays may nest.
	DocumentDepth = 200
	// ArchiveDepth is how many layers of gzip, tar and zip may wrap a file.
	ArchiveDepth = 6

	// CompressionRatio is how many times its packed size a file may unpack to, once it is past
	// CompressionSlackBytes. Dumps of near-identical pods stay well below it.
	CompressionRatio = 500
	// CompressionSlackBytes is the unpacked size up to which any ratio is accepted.
	CompressionSlackBytes = 64 << 20

	// AliasRatio is how many times its written size a YAML document may grow to through aliases,
	// on top of AliasSlackBytes.
	AliasRatio = 50
	// AliasSlackBytes is the growth through aliases that any document is allowed.
	AliasSlackBytes = 256 << 10
)
