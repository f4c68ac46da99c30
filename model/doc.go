// Package model makes predictions in a Go program from a model that Lockstep trained.
//
//	m, err := model.Load("run/model.safetensors")
//	...
//	p, err := m.Predict(map[string]any{"months": 3, "plan": "monthly", "hours_used": nil})
//	...
//	fmt.Println(p.Class, p.Probabilities) // or p.Amount
//
// The file carries its preprocessing, so a row holds raw values, as the training table did.
// [Model.Columns] lists those that it needs. [Model.PredictRows] takes many rows, and
// [Model.PredictMatrix] a gonum matrix. All give the numbers of "lockstep predict", on any CPU.
//
// Load a model once and share it: it is safe for concurrent use, and needs no closing.
//
// # Values
//
// A value is read as its spelling would be in a CSV file.
//
//	number    any integer or float, json.Number, or text such as "1,234.5"
//	time      time.Time, taken in UTC, or text such as "2024-01-31 13:45"
//	category  a string, a bool, or a number that is a code
//	missing   nil, NaN, the zero time.Time, or text such as "" and "NA"
//
// A pointer stands for what it points to, a type such as sql.NullString for its value, and
// a time.Duration for its seconds. A label that training did not see is no error, and shows
// in [Prediction.Unknown].
//
// A row must name every column, in any letter case, so that a misspelt name cannot pass for
// a missing value. Other names are ignored. Text that could mean two things, such as "1,234" or
// "01/02/2024", is a [RowError] unless another row of the same call settles it for that column.
package model
