package app

import "context"

func (a *App) addFacts(context.Context) error { return nil }
