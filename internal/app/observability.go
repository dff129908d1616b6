package app

import (
	"context"

	"winnow/internal/model"
)

type observability struct{}

func (a *App) addObservability(context.Context) error { a.observed = observability{}; return nil }

func (a *App) countModelCall(context.Context, model.Call) {}
