// Package logit fits L2-regularised logistic regressions.
//
// It draws no random numbers and adds in a fixed order, so the same examples
// give the same model.
package logit

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
)

// An Example is a sparse row of features with its label.
type Example struct {
	Columns  []uint16  // in rising order
	Values   []float32 // one for each column; nil means that all are 1
	Positive bool
	Weight   float32 // how many examples it stands for
}

func (e *Example) value(i int) float64 {
	if e.Values == nil {
		return 1
	}
	return float64(e.Values[i])
}

// A Model is a weight for each column, and then the bias.
type Model []float64

// Logit returns the log-odds that the example is positive.
func (m Model) Logit(e *Example) float64 {
	sum := m[len(m)-1]
	for i, column := range e.Columns {
		sum += m[column] * e.value(i)
	}
	return sum
}

// Sigmoid turns log-odds into a probability.
func Sigmoid(logit float64) float64 { return 1 / (1 + math.Exp(-logit)) }

// ErrOneClass means that there is nothing to tell apart.
var ErrOneClass = errors.New("the examples are all of one class")

// Up to this many columns Newton's method is the faster; past it the Hessian
// is too large.
const newtonColumns = 1000

// Fit minimises the weighted log loss plus penalty/2 times the squared weights.
// The bias is not penalised.
func Fit(examples []Example, columns int, penalty float64) (Model, error) {
	positive, negative := mass(examples)
	if positive == 0 || negative == 0 {
		return nil, ErrOneClass
	}
	o := objective{examples, penalty}
	var method optimize.Method = &optimize.LBFGS{}
	if columns <= newtonColumns {
		method = &optimize.Newton{}
	}
	start := make([]float64, columns+1)
	start[columns] = math.Log(positive / negative)
	tolerance := 1e-6 * min(positive, negative)

	result, err := optimize.Minimize(
		optimize.Problem{Func: o.loss, Grad: o.gradient, Hess: o.hessian}, start,
		&optimize.Settings{GradientThreshold: tolerance, MajorIterations: 1000}, method)
	// Rounding can stall the line search when the optimum is as good as reached.
	if err != nil && (result == nil || largest(result.Gradient) > 1000*tolerance) {
		return nil, fmt.Errorf("fitting %d examples: %w", len(examples), err)
	}
	return result.X, nil
}

func mass(examples []Example) (positive, negative float64) {
	for _, e := range examples {
		if e.Positive {
			positive += float64(e.Weight)
		} else {
			negative += float64(e.Weight)
		}
	}
	return positive, negative
}

func largest(gradient []float64) float64 {
	if len(gradient) == 0 {
		return math.Inf(1)
	}
	return max(slices.Max(gradient), -slices.Min(gradient))
}

type objective struct {
	examples []Example
	penalty  float64
}

func (o objective) loss(model []float64) float64 {
	sum := 0.0
	for _, w := range model[:len(model)-1] {
		sum += o.penalty / 2 * w * w
	}
	for i := range o.examples {
		e := &o.examples[i]
		against := Model(model).Logit(e)
		if e.Positive {
			against = -against
		}
		sum += float64(e.Weight) * (max(against, 0) + math.Log1p(math.Exp(-math.Abs(against))))
	}
	return sum
}

func (o objective) gradient(gradient, model []float64) {
	bias := len(model) - 1
	for column, w := range model {
		gradient[column] = o.penalty * w
	}
	gradient[bias] = 0
	for i := range o.examples {
		e := &o.examples[i]
		miss := Sigmoid(Model(model).Logit(e))
		if e.Positive {
			miss--
		}
		miss *= float64(e.Weight)
		for j, column := range e.Columns {
			gradient[column] += miss * e.value(j)
		}
		gradient[bias] += miss
	}
}

func (o objective) hessian(hessian *mat.SymDense, model []float64) {
	hessian.Zero()
	upper, bias := hessian.RawSymmetric(), len(model)-1
	for column := range bias {
		upper.Data[column*upper.Stride+column] = o.penalty
	}
	for i := range o.examples {
		e := &o.examples[i]
		p := Sigmoid(Model(model).Logit(e))
		curve := float64(e.Weight) * p * (1 - p)
		for j, column := range e.Columns {
			row, scale := upper.Data[int(column)*upper.Stride:], curve*e.value(j)
			row[bias] += scale
			if e.Values == nil { // most of training's time is spent here
				for _, other := range e.Columns[j:] {
					row[other] += scale
				}
				continue
			}
			for k := j; k < len(e.Columns); k++ {
				row[e.Columns[k]] += scale * e.value(k)
			}
		}
		upper.Data[bias*upper.Stride+bias] += curve
	}
}
