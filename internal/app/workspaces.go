package app

import "winnow/internal/memory/workspace"

func (a *App) addWorkspaces() {
	a.workspaces = workspace.New(workspace.Options{Config: a.config, Store: a.store, Logger: a.logger, ReportCall: a.countModelCall})
	a.workspaces.AddDashboard(a.Admin)
	a.options.Routes = append(a.options.Routes, a.workspaces.Mount)
	a.options.Adders = append(a.options.Adders, a.workspaces.Add)
}
