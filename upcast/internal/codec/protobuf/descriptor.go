package protobuf

import "google.golang.org/protobuf/reflect/protoreflect"

// Descriptor returns all that the file declares.
func (f *File) Descriptor() protoreflect.FileDescriptor { return f.compiled }

// IsRoot tells the Descriptor of a File from those of its imports.
func IsRoot(d protoreflect.FileDescriptor) bool { return d.Path() == rootPath }
