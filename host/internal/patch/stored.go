package patch

import "encoding/json"

// A storedFile is a [File] in the journal, whose strings can hold only UTF-8.
type storedFile struct {
	plainFile
	Bytes []byte `json:"bytes,omitempty"` // in place of both texts
}

type plainFile File // without its methods

// MarshalJSON implements [json.Marshaler].
func (f File) MarshalJSON() ([]byte, error) {
	stored := storedFile{plainFile: plainFile(f)}
	if !f.IsText() {
		stored.Bytes, stored.Before, stored.After = []byte(f.Before), "", ""
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (f *File) UnmarshalJSON(data []byte) error {
	var stored storedFile
	err := json.Unmarshal(data, &stored)
	*f = File(stored.plainFile)
	if stored.Bytes != nil {
		f.Before, f.After = string(stored.Bytes), string(stored.Bytes)
	}
	return err
}
