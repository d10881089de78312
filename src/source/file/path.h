/* Paths. Every result is a new string for the caller to free. */
#ifndef SOURCE_FILE_PATH_H
#define SOURCE_FILE_PATH_H

char *path_join(const char *folder, const char *name);

/* The folder that holds the last name of the path. */
char *path_folder(const char *path);

/* The last name, within `path`. Empty if that ends with a slash. */
const char *path_name(const char *path);

/* Where a symbolic link points, as a path from the same start; nullptr if it is no link. */
char *path_follow_link(const char *path);

/* Absolute and without links, even if the file itself does not exist yet. */
char *path_resolve(const char *path);

#endif
