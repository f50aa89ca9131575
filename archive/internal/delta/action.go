package delta

// An Action is a line of a log entry or a row of a checkpoint. One field is set,
// or none for an action unknown here.
type Action struct {
	Protocol *Protocol `json:"protocol,omitempty" parquet:"protocol,optional"`
	Metadata *Metadata `json:"metaData,omitempty" parquet:"metaData,optional"`
	Domain   *Domain   `json:"domainMetadata,omitempty" parquet:"domainMetadata,optional"`
	Add      *Add      `json:"add,omitempty" parquet:"add,optional"`
	Remove   *Remove   `json:"remove,omitempty" parquet:"remove,optional"`
}

// Protocol says what an engine must support to read and to write the table.
type Protocol struct {
	MinReaderVersion int32    `json:"minReaderVersion" parquet:"minReaderVersion"`
	MinWriterVersion int32    `json:"minWriterVersion" parquet:"minWriterVersion"`
	WriterFeatures   []string `json:"writerFeatures" parquet:"writerFeatures,list"`
}

// Metadata holds the table's columns and properties.
type Metadata struct {
	ID               string            `json:"id" parquet:"id"`
	Format           FileFormat        `json:"format" parquet:"format"`
	Schema           string            `json:"schemaString" parquet:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,list"`
	Properties       map[string]string `json:"configuration" parquet:"configuration"`
	CreatedTime      int64             `json:"createdTime" parquet:"createdTime"`
}

// FileFormat names the format of the data files.
type FileFormat struct {
	Provider string            `json:"provider" parquet:"provider"`
	Options  map[string]string `json:"options" parquet:"options"`
}

// Domain sets or removes a named piece of state.
type Domain struct {
	Name    string `json:"domain" parquet:"domain"`
	Value   string `json:"configuration" parquet:"configuration"`
	Removed bool   `json:"removed" parquet:"removed"`
}

// Add puts a data file in the table.
type Add struct {
	Path             string            `json:"path" parquet:"path"`
	PartitionValues  map[string]string `json:"partitionValues" parquet:"partitionValues"`
	Size             int64             `json:"size" parquet:"size"`
	ModificationTime int64             `json:"modificationTime" parquet:"modificationTime"`
	DataChange       bool              `json:"dataChange" parquet:"dataChange"`
	Stats            string            `json:"stats" parquet:"stats"`
	Tags             map[string]string `json:"tags" parquet:"tags"`
}

// Remove takes a data file out of the table.
type Remove struct {
	Path              string            `json:"path" parquet:"path"`
	DeletionTimestamp int64             `json:"deletionTimestamp" parquet:"deletionTimestamp"`
	DataChange        bool              `json:"dataChange" parquet:"dataChange"`
	Tags              map[string]string `json:"tags,omitempty" parquet:"tags"`
}
