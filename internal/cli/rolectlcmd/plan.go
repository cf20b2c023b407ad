package rolectlcmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/move"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// readPlan returns the moves of a MovePlan, and warns of what it assumes and leaves.
func readPlan(cmd *cobra.Command, path string) ([]move.Request, error) {
	source := cmd.InOrStdin()
	if path != files.StdinPath {
		file, err := os.Open(path)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		defer file.Close()
		source = file
	}
	text, err := files.UntilDone(cmd.Context(), func() ([]byte, error) { return files.ReadAll(source, limits.DocumentBytes) })
	if err != nil {
		return nil, err
	}
	var plan report.MovePlan
	// ToJSON passes JSON through. A YAML parser would refuse some of its escapes.
	if text, err = yaml.ToJSON(text); err == nil {
		err = json.Unmarshal(text, &plan)
	}
	if err != nil || plan.Kind != "MovePlan" {
		return nil, errors.Join(errors.New("it holds no MovePlan; write one with simulate plan -o json"), err)
	}
	for _, assumption := range plan.Assumes {
		message.Warn(cmd.ErrOrStderr(), "the plan assumes: "+assumption)
	}
	for _, blocked := range plan.Blocked {
		message.Warn(cmd.ErrOrStderr(), fmt.Sprintf("the plan leaves %s/%s where it is: %s", blocked.Namespace, blocked.Pod, blocked.Message))
	}
	var requests []move.Request
	for i, planned := range plan.Moves {
		// A stored plan may have restarts, which list every replica, also those that end where they are.
		if planned.How == "restart" {
			planned.How = report.Surge
		}
		if planned.Namespace == "" || planned.Pod == "" || !slices.Contains(ways, string(planned.How)) {
			return nil, fmt.Errorf("moves[%d] needs a namespace, a pod, and surge or evict as how", i)
		}
		if planned.From == "" || planned.To != planned.From {
			way := move.Way{How: planned.How, Reason: planned.Reason, RequestsNode: planned.RequestsNode && planned.How == report.Surge}
			requests = append(requests, move.Request{Namespace: planned.Namespace, Pod: planned.Pod, From: planned.From, Way: way})
		}
	}
	return requests, nil
}
