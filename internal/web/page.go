package web

// A Page is a part of a longer list.
type Page[T any] struct {
	Total  int `json:"total"`
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
	Items  []T `json:"items"`
}

// PageOf returns at most limit items of a list, from an offset on.
func PageOf[T any](all []T, offset, limit int) Page[T] {
	rest := all[min(offset, len(all)):]
	return Page[T]{Total: len(all), Offset: offset, Limit: limit, Items: append([]T{}, rest[:min(limit, len(rest))]...)}
}
