package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"winnow/cmd/winnow/internal/agent"
	"winnow/config"
	"winnow/internal/app"
	"winnow/internal/turn"
	"winnow/internal/web/local"
)

const (
	anyPort = "127.0.0.1:0"
	// storeWait is how long the person waits for a store that does not answer,
	// once the agent has ended. A store is safe to leave in the middle of a write.
	storeWait = 3 * time.Second
)

// An exitStatusError is an agent's, with which winnow ends in silence.
type exitStatusError int

func (s exitStatusError) Error() string { return fmt.Sprint("exit status ", int(s)) }

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [flags] -- AGENT [ARGS...]",
		Short: "Start an agent behind winnow",
		Long: `Start claude, codex, gemini, opencode or pi, with a private winnow between the agent and its usual
provider. When the agent ends, winnow prints the savings. winnow's flags go before the --.

Any other program works too, if it uses OpenAI's, Anthropic's or Google's SDK. winnow sets the
variables from which those SDKs read their base URL.`,
		Example: "  winnow run -- claude\n  winnow run --check 'go test ./...' -- codex exec 'Fix the build'",
		RunE:    runAgent,
	}
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(all)
	all.VisitAll(func(flag *pflag.Flag) {
		switch flag.Name {
		case "upstream", "upstream-key", "sign-aws", "listen", "admin-listen", "admin-token", "metrics-token", "tls-cert", "tls-key", "allow-routes", "shutdown-timeout": // the run decides these
		default:
			command.Flags().AddFlag(flag)
		}
	})
	command.Flags().String("check", "", "a shell `command` to run when the agent ends; an experiment scores the run 1 if the command succeeds, and 0 if it fails")
	command.Flags().Bool("chatgpt-login", false, "let Codex use its ChatGPT login; OpenAI's documentation covers using that login through a proxy, but says nothing of a proxy that edits requests")
	command.Flags().SetInterspersed(false)
	return command
}

func runAgent(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name the agent, as in: winnow run -- claude")
	}
	if _, err := exec.LookPath(args[0]); err != nil {
		return err
	}
	// Signals are the agent's: winnow serves until that has ended.
	ctx, stop := context.WithCancel(context.WithoutCancel(command.Context()))
	defer stop()
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)

	settings, err := config.Load(command.Flags(), os.Getenv)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "winnow-run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	listeners, err := app.Listen(ctx, anyPort, anyPort)
	if err != nil {
		return err
	}
	subscription, _ := command.Flags().GetBool("chatgpt-login")
	launch, err := agent.Prepare(ctx, args, agent.Options{Base: "http://" + listeners.Main.Addr().String(), Scratch: scratch, ChatGPTLogin: subscription})
	if err != nil {
		return err
	}
	settings.Upstream, settings.UpstreamKey, settings.Clients, settings.Upstreams = "", "", nil, launch.Upstreams
	settings.SignAWS = false // only the agent's own requests are signed, by the launch
	settings.Listen, settings.AdminListen, settings.ShutdownTimeout = anyPort, anyPort, time.Second
	settings.TLSCert, settings.TLSKey = "", "" // the agent is given a plain loopback address

	log, err := os.CreateTemp("", "winnow-run-*.log") // which only its owner can read
	if err != nil {
		return err
	}
	defer log.Close()
	logger, err := newLogger(log, settings)
	if err != nil {
		return err
	}
	tally := newRunTally(filepath.Join(scratch, "status"))
	winnow, err := app.New(ctx, app.Options{
		Config: settings, Logger: logger, Observers: []turn.Observer{tally.observe}, Network: launch.Network, Subscription: subscription,
		AgentLives: true,
	})
	if err != nil {
		return err
	}
	winnow.Proxy = launch.Guard(tally.refuseLogins(launch, winnow.Proxy))
	served := make(chan error, 1)
	go func() { served <- winnow.Serve(ctx, listeners) }()

	for _, warning := range launch.Warnings {
		warn(command, warning)
	}
	for _, upstream := range launch.Upstreams {
		if server := local.Find(upstream.URL); server.Token != "" {
			warn(command, "the agent's base URL "+server.URL+" is your `winnow serve`, so requests will pass through two winnows; to use only one, set the base URL to the provider's own address")
		}
	}
	status, err := foreground(command, launch.Command, append(launch.Variables(), statusVariable+"="+tally.statusFile), signals)
	verdict := ""
	if check, _ := command.Flags().GetString("check"); check != "" && err == nil {
		verdict, err = checkRun(ctx, command, check, signals, winnow, tally)
	}
	stop()
	awaitStore(command, "saving the end of this run", served)
	if err != nil {
		return err
	}
	fmt.Fprintln(command.ErrOrStderr(), "winnow:", tally.line(filepath.Base(args[0]), verdict, log.Name(), dashboardAdvice(command, settings)))
	if status != 0 {
		return status
	}
	return nil
}

func warn(command *cobra.Command, text string) { fmt.Fprintln(command.ErrOrStderr(), "winnow:", text) }

// awaitStore waits a moment for work that writes to the store. A failure is only
// a warning, because the run's exit status is the agent's.
func awaitStore(command *cobra.Command, work string, done <-chan error) {
	select {
	case err := <-done:
		if err != nil {
			warn(command, work+": "+err.Error())
		}
	case <-time.After(storeWait):
		warn(command, work+": the store is locked or does not answer")
	}
}

// foreground runs a program on winnow's own terminal.
func foreground(command *cobra.Command, words, variables []string, signals <-chan os.Signal) (exitStatusError, error) {
	child := exec.Command(words[0], words[1:]...) //nolint:gosec,noctx // the user named it, and it ends when it likes
	child.Stdin, child.Stdout, child.Stderr = command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()
	child.Env = append(os.Environ(), variables...)
	if err := child.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case received := <-signals:
			// A terminal sends these to the agent itself, and twice may mean more than once.
			if fromKeys := received == os.Interrupt || received == syscall.SIGQUIT; !fromKeys || !hasTerminal() {
				_ = child.Process.Signal(received) // it may just have ended
			}
		case err := <-ended:
			if child.ProcessState == nil {
				return 0, err
			}
			if state, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && state.Signaled() {
				return exitStatusError(128 + int(state.Signal())), nil
			}
			return exitStatusError(child.ProcessState.ExitCode()), nil
		}
	}
}

func hasTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	return runtime.GOOS == "windows" || err == nil && terminal.Close() == nil
}

// checkRun scores each conversation of the run by a command's exit status.
func checkRun(ctx context.Context, command *cobra.Command, check string, signals <-chan os.Signal, winnow *app.App, tally *runTally) (string, error) {
	words := []string{"sh", "-c", check}
	if runtime.GOOS == "windows" {
		words = []string{"cmd", "/C", check}
	}
	status, err := foreground(command, words, nil, signals)
	if err != nil {
		return "", fmt.Errorf("--check: %w", err)
	}
	score, verdict := 0.0, "The check failed. "
	switch status {
	case 0:
		score, verdict = 1, "The check passed. "
	case 126, 127, 130: // the shell's for a command that cannot be run, and for Ctrl-C
		return "The check did not run to its end, so nothing was scored. ", nil
	}
	scored := make(chan error, 1)
	go func() {
		var errs []error
		for _, ref := range tally.conversations() {
			errs = append(errs, winnow.Score(ctx, ref, score))
		}
		scored <- cmp.Or(errs...)
	}()
	awaitStore(command, "recording the check's outcome", scored)
	return verdict, nil
}
