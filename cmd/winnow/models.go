package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"winnow/config"
	"winnow/internal/models"
)

func modelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "models [NAME]",
		Short: "Show what winnow knows of a model's window and prices",
		Long:  "List the models in winnow's built-in catalogue, with your settings applied.\nFor one model's details and budget, give the model's name exactly as your agent sends it.",
		Args:  cobra.MaximumNArgs(1),
	}
	offerSettings(cmd, "config", "budget", "window", "reply-reserve", "keep", "cache-ttl",
		"prices-currency", "prices-input", "prices-output", "prices-cache-read", "prices-cache-write")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := config.Load(cmd.Flags(), os.Getenv)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		if len(args) == 0 {
			listModels(table, settings)
		} else {
			describeModel(table, settings, args[0])
		}
		return table.Flush()
	}
	return cmd
}

func offerSettings(cmd *cobra.Command, names ...string) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(all)
	for _, name := range names {
		cmd.Flags().AddFlag(all.Lookup(name))
	}
}

func listModels(w io.Writer, settings config.Config) {
	fmt.Fprintln(w, "model\twindow\tinput\tcache read\tcache write\toutput\tcurrency\tprices from")
	for _, entry := range models.Catalogue().Models {
		m := settings.Model(entry.Name)
		window := "unknown"
		if m.Window > 0 {
			window = strconv.Itoa(m.Window)
		}
		if m.Source == models.Guessed {
			fmt.Fprintf(w, "%s\t%s\t-\t-\t-\t-\t-\tunknown\n", entry.Name, window)
			continue
		}
		fmt.Fprintf(w, "%s\t%s\t%.6g\t%.6g\t%.6g\t%.6g\t%s\t%s\n", entry.Name, window,
			m.Price.Input, m.Price.CacheRead, m.Price.CacheWrite, m.Price.Output, cmp.Or(m.Currency, "not named"), m.Source)
	}
	fmt.Fprintf(w, "\nPrices are for a million tokens. This is the %s.\n", sourceOf(models.FromCatalogue))
}

func describeModel(w io.Writer, settings config.Config, name string) {
	m, e := settings.Model(name), settings.ForModel(settings.Eviction, name)
	fmt.Fprintf(w, "model\t%s\n", cmp.Or(m.Name, strconv.Quote(name)+" is not in the catalogue"))
	if m.Window > 0 {
		fmt.Fprintf(w, "window\t%d tokens, from the %s\n", m.Window, m.WindowSource)
	} else {
		fmt.Fprintln(w, "window\tunknown")
	}
	if m.Source == models.Guessed {
		fmt.Fprintln(w, "prices\tunknown, so its costs are marked as a guess; set prices.input and prices.output, or same_as under models")
	} else {
		fmt.Fprintf(w, "prices\t%s\n", pricesOf(m.Price, m.LongTTL))
		if m.LongFrom > 0 {
			fmt.Fprintf(w, "past %d\t%s\n", m.LongFrom, pricesOf(m.LongPrice, m.LongTTL))
		}
		for _, tier := range []models.Tier{models.Flex, models.Fast, models.Ultrafast} {
			if served := m.For(models.Service{Tier: tier}); served.Source != models.Guessed && served.Price != m.Price {
				fmt.Fprintf(w, "%s tier\t%s\n", tier, pricesOf(served.Price, m.LongTTL))
			}
		}
		fmt.Fprintf(w, "unit\t%s for a million tokens\n", cmp.Or(m.Currency, "no currency named (set prices.currency),"))
		fmt.Fprintf(w, "source\t%s\n", sourceOf(m.Source))
	}
	switch {
	case e.CacheTTL > 0:
		fmt.Fprintf(w, "cache lives\t%s, from the settings\n", e.CacheTTL)
	case m.CacheTTL > 0:
		fmt.Fprintf(w, "cache lives\t%s, unless a request asks for longer\n", m.CacheTTL)
	default:
		fmt.Fprintln(w, "cache lives\tunknown, so it counts as warm")
	}
	fmt.Fprintf(w, "an image\t%d tokens at 1024 by 1024\n", m.Images.Tokens(1024, 1024, ""))
	fmt.Fprintf(w, "budget\t%d tokens\n", e.BudgetFor(m))
	switch {
	case !e.Weighs(m):
		fmt.Fprintln(w, "compacts\tat the budget")
	case m.ClientLimit > 0 && m.ClientLimit < e.BudgetFor(m):
		fmt.Fprintf(w, "compacts\twhen it pays, or at %d, before the client would; keeps %d\n", m.ClientLimit, e.Keep)
	default:
		fmt.Fprintf(w, "compacts\twhen it pays, or at the budget; keeps %d\n", e.Keep)
	}
}

func pricesOf(p models.Price, longTTL time.Duration) string {
	hour := ""
	if p.CacheWriteHour > 0 && longTTL > time.Hour {
		hour = fmt.Sprintf(" (%.6g for %.0f hours)", p.CacheWriteHour, longTTL.Hours())
	} else if p.CacheWriteHour > 0 {
		hour = fmt.Sprintf(" (%.6g for an hour)", p.CacheWriteHour)
	}
	return fmt.Sprintf("input %.6g, cache read %.6g, cache write %.6g%s, output %.6g", p.Input, p.CacheRead, p.CacheWrite, hour, p.Output)
}

func sourceOf(source models.Source) string {
	if source != models.FromCatalogue {
		return string(source)
	}
	snapshot := models.Catalogue()
	return fmt.Sprintf("catalogue of %s, from %s", snapshot.Date, strings.Join(snapshot.Sources, " and "))
}
