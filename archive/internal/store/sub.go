package store

import (
	"context"
	"iter"
	"path"
	"strings"
)

// Sub returns the part of s that lies under dir.
func Sub(s Store, dir string) Store { return sub{parent: s, dir: dir} }

type sub struct {
	parent Store
	dir    string
}

// key does not clean the path, so that the parent sees and refuses any "..".
func (s sub) key(key string) string { return s.dir + "/" + key }

func (s sub) Get(ctx context.Context, key string) ([]byte, error) {
	return s.parent.Get(ctx, s.key(key))
}

func (s sub) GetRange(ctx context.Context, key string, offset, size int64) ([]byte, error) {
	return s.parent.GetRange(ctx, s.key(key), offset, size)
}

func (s sub) Stat(ctx context.Context, key string) (Object, error) {
	object, err := s.parent.Stat(ctx, s.key(key))
	return s.own(object), err
}

func (s sub) own(object Object) Object {
	object.Key = strings.TrimPrefix(object.Key, s.key(""))
	return object
}

func (s sub) Create(ctx context.Context, key string, body []byte) error {
	return s.parent.Create(ctx, s.key(key), body)
}

func (s sub) Put(ctx context.Context, key string, body []byte) error {
	return s.parent.Put(ctx, s.key(key), body)
}

func (s sub) Delete(ctx context.Context, key string) error { return s.parent.Delete(ctx, s.key(key)) }

func (s sub) List(ctx context.Context, dir, after string) iter.Seq2[string, error] {
	return s.parent.List(ctx, strings.TrimSuffix(s.key(dir), "/"), after)
}

func (s sub) Walk(ctx context.Context, dir string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for object, err := range s.parent.Walk(ctx, strings.TrimSuffix(s.key(dir), "/")) {
			if !yield(s.own(object), err) {
				return
			}
		}
	}
}

func (s sub) URL(key string) string { return s.parent.URL(path.Join(s.dir, key)) }
