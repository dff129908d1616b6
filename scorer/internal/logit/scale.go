package logit

import "math"

// FitStandardised is like Fit, but first scales each of the last dense columns
// to mean 0 and variance 1, so that the penalty treats them alike. Every example
// must end with those columns. The model that it returns takes unscaled values.
func FitStandardised(examples []Example, columns, dense int, penalty float64) (Model, error) {
	mean, spread := make([]float64, dense), make([]float64, dense)
	for _, e := range examples {
		for j, value := range e.Values[len(e.Values)-dense:] {
			mean[j] += float64(value) / float64(len(examples))
		}
	}
	for _, e := range examples {
		for j, value := range e.Values[len(e.Values)-dense:] {
			off := float64(value) - mean[j]
			spread[j] += off * off / float64(len(examples))
		}
	}
	for j := range spread {
		if spread[j] = math.Sqrt(spread[j]); spread[j] < 1e-9 {
			spread[j] = 1
		}
	}

	scaled := make([]Example, len(examples))
	for i, e := range examples {
		e.Values = append([]float32(nil), e.Values...)
		tail := e.Values[len(e.Values)-dense:]
		for j := range tail {
			tail[j] = float32((float64(tail[j]) - mean[j]) / spread[j])
		}
		scaled[i] = e
	}
	model, err := Fit(scaled, columns, penalty)
	if err != nil {
		return nil, err
	}
	for j := range dense {
		column := columns - dense + j
		model[column] /= spread[j]
		model[columns] -= model[column] * mean[j]
	}
	return model, nil
}
