package export

import (
	"encoding/json"
	"strconv"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

const (
	simulatorPrefix = "kube-scheduler-simulator.sigs.k8s.io/"
	// annotatedNodes keeps a pod's results well inside the API server's limit on annotations.
	annotatedNodes = 50
)

// byNodeAndPlugin is the shape of the simulator's result annotations.
type byNodeAndPlugin map[string]map[string]string

func (b byNodeAndPlugin) set(node, plugin, result string) {
	if b[node] == nil {
		b[node] = map[string]string{}
	}
	b[node][plugin] = result
}

func (b byNodeAndPlugin) String() string {
	// Maps of strings always encode.
	text, _ := json.Marshal(b)
	return string(text)
}

// resultAnnotations gives each plugin's result for the pod's node and the cluster's first nodes.
func resultAnnotations(r *run.Run, p *sim.Pod) (map[string]string, error) {
	filtered, raw, final := byNodeAndPlugin{}, byNodeAndPlugin{}, byNodeAndPlugin{}
	home := p.Node()
	err := r.Cluster.Probe(p, func(probe *engine.Probe) error {
		var feasible []fwk.NodeInfo
		for i, node := range probe.Nodes {
			if name := node.Node().Name; i < annotatedNodes-1 || name == home {
				status := probe.Filter(node)
				for _, plugin := range probe.Passed(status) {
					filtered.set(name, plugin, "passed")
				}
				if status.IsSuccess() {
					feasible = append(feasible, node)
				} else {
					filtered.set(name, status.Plugin(), status.Message())
				}
			}
		}
		if len(feasible) == 0 {
			return nil
		}
		scores, err := probe.Scores(feasible)
		for _, node := range scores {
			for i, score := range node.Scores {
				raw.set(node.Name, score.Name, strconv.FormatInt(node.RawScores[i].Score, 10))
				final.set(node.Name, score.Name, strconv.FormatInt(score.Score, 10))
			}
		}
		return err
	})
	return map[string]string{
		simulatorPrefix + "selected-node": p.Node(), simulatorPrefix + "filter-result": filtered.String(),
		simulatorPrefix + "score-result": raw.String(), simulatorPrefix + "finalscore-result": final.String(),
	}, err
}
