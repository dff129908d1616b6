package app

import "winnow/internal/memory/facts"

func (a *App) addFacts() {
	memory := facts.New(facts.Options{
		Settings: a.config.Memory, Store: a.store, Workspaces: a.workspaces, Model: a.model,
		Logger: a.logger, Count: a.countFactEvent,
	})
	a.onClose(memory.Close)
	a.workspaces.Extend(memory.Extension())
	a.options.Observers = append(a.options.Observers, memory.Observe)
	a.options.OnDelete = append(a.options.OnDelete, memory.ForgetConversation)
	memory.Mount(a.Admin)
}
