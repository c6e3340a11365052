// Package docs is the manual. Its tests keep the pages' flows, code and links true.
package docs
