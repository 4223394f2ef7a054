package upstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strings"
)

var (
	k3sProgram  = regexp.MustCompile(`^github\.com/k3s-io/k3s/releases/download/v([\w.+-]+)/k3s(?:-(arm64))?$`)
	rke2Archive = regexp.MustCompile(`^github\.com/rancher/rke2/releases/download/v([\w.+-]+)/rke2\.linux-(\w+)\.tar\.gz$`)
	// rke2Script is the one file outside the catalogue that is fetched for its digest. A script chooses the address.
	rke2Script  = regexp.MustCompile(`^raw\.githubusercontent\.com/rancher/rke2/\w[\w.+-]*/install\.sh$`)
	checksumRow = regexp.MustCompile(`(?m)^([0-9a-f]{64}) [ *](\S+)$`)
)

// ReleaseDigest returns the SHA-256 of an install script or a program of k3s or rke2,
// given the file's host and path. It comes from the file or its release's
// checksums where those can be had, and else from the catalogue. The error is
// fs.ErrNotExist where the real host has no such file.
func (r *Resolver) ReleaseDigest(ctx context.Context, address string) (string, error) {
	digest, err := r.publishedDigest(ctx, address)
	if errors.Is(err, ErrNotFound) {
		return "", fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	if match := k3sProgram.FindStringSubmatch(address); match != nil {
		r.recordVersion(r.catalogue.Named(k3sName), match[1])
	}
	if err == nil {
		return digest, nil
	}
	if listed, ok := r.catalogue.Digests[address]; ok {
		return listed, nil
	}
	return "", fmt.Errorf("the digest of %s is %w", address, ErrUnavailable)
}

func (r *Resolver) publishedDigest(ctx context.Context, address string) (string, error) {
	match := k3sProgram.FindStringSubmatch(address)
	if match == nil {
		match = rke2Archive.FindStringSubmatch(address)
	}
	if match == nil {
		host, file, _ := strings.Cut(address, "/")
		content, err := r.route(ctx, &url.URL{Scheme: "https", Host: host, Path: "/" + file})
		if errors.Is(err, errUnknownURL) && rke2Script.MatchString(address) {
			content.Body, err = r.downloadFile(ctx, "https://"+address)
		}
		return fmt.Sprintf("%x", sha256.Sum256(content.Body)), err
	}
	architecture := cmp.Or(match[2], "amd64")
	list, err := r.downloadFile(ctx,
		"https://"+strings.ReplaceAll(path.Dir(address), "+", "%2B")+"/sha256sum-"+architecture+".txt")
	if err != nil {
		return "", err
	}
	for _, row := range checksumRow.FindAllSubmatch(list, -1) {
		if string(row[2]) == path.Base(address) {
			return string(row[1]), nil
		}
	}
	return "", ErrUnavailable
}
