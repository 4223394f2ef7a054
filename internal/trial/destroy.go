package trial

import (
	"context"
	"errors"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/rehearse-dev/rehearse/internal/backend"
	"github.com/rehearse-dev/rehearse/internal/judge/check"
	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/trial/terraform"
)

// checkedCommand is a command that follows the applies, with its check if that was reached.
type checkedCommand struct {
	outcome   *terraform.Outcome
	checks    []check.Result
	leftovers []backend.Leftover
}

// planAgain looks for what a second apply would change.
func (w *workspace) planAgain(ctx context.Context, made cluster) (c checkedCommand, err error) {
	if made.hasLost() {
		c.checks = []check.Result{check.Skip(result.Idempotent, "a step has taken a server away")}
		return c, nil
	}
	w.timeline.begin("plan again")
	deadline := w.deadline(result.Idempotent)
	if c.outcome, err = w.terraform.Plan(ctx, deadline); err != nil || ctx.Err() != nil {
		return c, err
	}
	plan := &tfjson.Plan{}
	if c.outcome.PlansChanges {
		if plan, err = w.terraform.ShowPlan(ctx); err != nil {
			return c, err
		}
	}
	c.checks = []check.Result{check.Idempotent(c.outcome, plan, deadline)}
	return c, nil
}

// destroy destroys what was applied, and looks for what is left.
func (w *workspace) destroy(ctx context.Context, made cluster) (c checkedCommand, err error) {
	w.learnSecrets() // they are about to leave the state
	deadline := w.deadline(result.Destroy)
	if made.applied != nil {
		w.timeline.begin("destroy")
		w.powerOnLost(ctx, made)
		// A later configuration may not even plan.
		if made.reached != made.applied {
			if err := w.restore(ctx, made.applied); err != nil {
				return c, err
			}
		}
		if c.outcome, err = w.terraform.Destroy(ctx, deadline); err != nil || ctx.Err() != nil {
			return c, err
		}
	}
	if c.leftovers, err = w.world.Leftovers(ctx); err == nil {
		judged := check.Destroy(c.outcome, c.leftovers, deadline)
		if !w.scenario.Bundled {
			judged = check.ExcuseKept(judged, c.outcome, c.leftovers, w.policy.RealServers)
		}
		c.checks = []check.Result{judged}
	}
	return c, err
}

func (w *workspace) restore(ctx context.Context, s *stage) error {
	if err := w.write(ctx, s); err != nil {
		return err
	}
	outcome, err := w.terraform.Init(ctx, w.deadline(result.Destroy))
	if err == nil && outcome.Failed && ctx.Err() == nil {
		err = errors.New("could not return to the last configuration that applied, to destroy it")
	}
	return err
}
