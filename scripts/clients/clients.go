package main

import (
	"fmt"
	"path/filepath"

	"winnow/internal/testkit/provider"
)

// A client is a real program. In its words, $TASK is what the person asks.
type client struct {
	name string
	// budget leaves each about the same room beside its system prompt and tools.
	budget       int
	first, later []string // the command for the first task, and for those after it
	variables    []string
	// settings returns the files, under an agent's home folder, that lead it to a
	// base URL without /v1, as the guide gives them for winnow serve. With byRun
	// they are a user's own, which leave the agent free to compact by itself.
	settings func(base string, byRun bool) map[string]string
	// eitherVendor is for one that, with no settings, chooses by the keys that it has.
	eitherVendor bool
	cloud        *cloud // nil for a client of a vendor's own API

	read   func(project, name string) provider.Call
	helper []provider.Call // start a subagent, and wait for it
	finish *provider.Call  // ends the run of an agent that takes no reply without a call
}

// tasks gives an agent a small task first, so that the errand is not the opening
// message, and one at the end, so that the hidden rounds are replayed.
func (c client) tasks() []string {
	switch {
	case c.later == nil:
		return []string{errand}
	case c.helper == nil:
		return []string{greeting, errand, farewell}
	}
	return []string{greeting, errand, delegation, farewell}
}

func reads(tool, parameter string) func(project, name string) provider.Call {
	return func(project, name string) provider.Call {
		return provider.Call{Name: tool, Arguments: fmt.Sprintf(`{%q:%q}`, parameter, filepath.Join(project, name))}
	}
}

func nodeSDK(name string) client {
	return client{name: name, budget: 8000, first: []string{"node", "$PACKAGES/sdks.js", name, "$TASK"}, read: reads("read", "path")}
}

// offlineLiteLLM keeps it from fetching its table of prices.
const offlineLiteLLM = "LITELLM_LOCAL_MODEL_COST_MAP=True"

func pythonSDK(name string) client {
	c := nodeSDK(name)
	c.first, c.variables = []string{"python", "$PACKAGES/sdks.py", name, "$TASK"}, []string{offlineLiteLLM}
	return c
}

func bash(command string) provider.Call {
	return provider.Call{Name: "bash", Arguments: fmt.Sprintf(`{"command":%q}`, command)}
}

// The agents' settings are those of docs/coding-agent.md. pi and opencode are told of a
// window so small that they would compact unless that is switched off.
var clients = []client{
	nodeSDK("openai"), nodeSDK("ai"), nodeSDK("langchain"), nodeSDK("openai-responses"), nodeSDK("openai-agents"),
	pythonSDK("py-openai"), pythonSDK("py-anthropic"), pythonSDK("py-agents"), pythonSDK("pydantic-ai"), pythonSDK("litellm"),
	{
		name: "mini-swe-agent", budget: 9000,
		first:     []string{"mini", "--yolo", "--exit-immediately", "--model", "openai/gpt-4o", "--task", "$TASK"},
		variables: []string{offlineLiteLLM, "MSWEA_CONFIGURED=true", "MSWEA_COST_TRACKING=ignore_errors"},
		read:      func(_, name string) provider.Call { return bash("cat " + name) },
		finish:    new(bash("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")),
	},
	{
		name: "anthropic", budget: 8000, read: reads("read", "path"),
		first: nodeSDK("anthropic").first, later: nodeSDK("anthropic").first,
	},
	{
		name: "pi", budget: 9000, read: reads("read", "path"), eitherVendor: true,
		first:     []string{"pi", "--print", "$TASK"},
		later:     []string{"pi", "--print", "--continue", "$TASK"},
		variables: []string{"PI_OFFLINE=1"},
		settings: func(base string, byRun bool) map[string]string {
			return map[string]string{
				".pi/agent/settings.json": fmt.Sprintf(`{"defaultProvider": "own", "defaultModel": "scripted", "compaction": {"enabled": %t}}`, byRun),
				".pi/agent/models.json": `{"providers": {"own": {"baseUrl": "` + base + `/v1", "api": "openai-completions", "apiKey": "$OPENAI_API_KEY",
					"models": [{"id": "scripted", "contextWindow": 20000}]}}}`,
			}
		},
	},
	{
		name: "opencode", budget: 15_000, read: reads("read", "filePath"), eitherVendor: true,
		first: []string{"opencode", "run", "$TASK"},
		later: []string{"opencode", "run", "--continue", "$TASK"},
		variables: []string{
			"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_SHARE=1", "npm_config_offline=true",
		},
		settings: func(base string, byRun bool) map[string]string {
			// Without $schema, opencode would add it to the file.
			return map[string]string{".config/opencode/opencode.json": fmt.Sprintf(`{"$schema": "https://opencode.ai/config.json",
				"model": "own/scripted", "compaction": {"auto": %t},
				"provider": {"own": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "{env:OPENAI_API_KEY}"},
				"models": {"scripted": {"limit": {"context": 16000, "output": 4000}}}}}}`, byRun, base)}
		},
	},
	{
		name: "claude", budget: 22_000, read: reads("Read", "file_path"),
		first:     []string{"claude", "--print", "$TASK", "--permission-mode", "default", "--allowedTools", "Read,Agent"},
		later:     []string{"claude", "--print", "$TASK", "--permission-mode", "default", "--allowedTools", "Read,Agent", "--continue"},
		variables: []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1"},
		helper:    []provider.Call{{Name: "Agent", Arguments: `{"description":"Check the code","prompt":"` + helpersTask + `","run_in_background":false}`}},
		settings: func(base string, _ bool) map[string]string {
			return map[string]string{".claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "` + base + `"}}`}
		},
	},
	{
		name: "codex", budget: 20_000,
		first:     []string{"codex", "exec", "--skip-git-repo-check", "$TASK"},
		later:     []string{"codex", "exec", "--skip-git-repo-check", "resume", "--last", "$TASK"},
		variables: []string{"CODEX_API_KEY=" + key},
		settings: func(base string, byRun bool) map[string]string {
			if !byRun {
				return map[string]string{".codex/config.toml": `openai_base_url = "` + base + `/v1"`}
			}
			return map[string]string{".codex/config.toml": `model_provider = "own"
				[model_providers.own]
				name = "own"
				base_url = "` + base + `/v1"
				env_key = "OPENAI_API_KEY"`}
		},
		read: func(_, name string) provider.Call {
			return provider.Call{Name: "exec", Custom: true, Arguments: fmt.Sprintf(`text((await tools.exec_command({cmd: "cat %s"})).output)`, name)}
		},
		helper: []provider.Call{
			{Namespace: "collaboration", Name: "spawn_agent", Arguments: `{"task_name":"check","fork_turns":"none","message":"` + helpersTask + `"}`},
			{Namespace: "collaboration", Name: "wait_agent", Arguments: `{"timeout_ms":300000}`},
		},
	},
}
