;;; tenon.el --- Tenon beside each language's own server  -*- lexical-binding: t -*-

;; Package-Requires: ((emacs "30.1"))

;;; Commentary:

;; Eglot takes one server a buffer.  Once this file is loaded, that server is
;; the multiplexer `rass', which runs the language's own server and Tenon.
;; A language with no server gets Tenon alone.

;;; Code:

(when (< emacs-major-version 30)
  (error "Tenon needs Emacs 30 or newer, and this is %s" emacs-version))

(require 'eglot)
(require 'diff-mode)

(defgroup tenon nil "A coding agent that runs as a language server." :group 'eglot)

(defcustom tenon-command '("tenon" "serve")
  "The command that starts Tenon."
  :type '(repeat string))

(defconst tenon--preset (expand-file-name "tenon_rass.py" (file-name-directory (macroexp-file-name))))

(defclass tenon-server (eglot-lsp-server) ()
  :documentation "Tenon and a language's own server, behind `rass'.")

(defclass tenon-lone-server (tenon-server) ()
  :documentation "Tenon, for a language that has no server.")

;;;; Starting

(defun tenon--contact (own)
  "Add Tenon to OWN, the contact of a language's own server, if any."
  (let* ((command (seq-take-while #'stringp (and (listp own) own)))
         (options (and (listp own) (nthcdr (length command) own))))
    (cond
     ((file-remote-p default-directory) own)
     ((or (null own) (and command (not options) (not (executable-find (car command)))))
      (cons 'tenon-lone-server tenon-command))
     ;; A port, or a class of its own: `rass' cannot stand in for these.
     ((or (null command) (and options (not (keywordp (car options))))) own)
     ((executable-find "rass")
      `(tenon-server "rass" "--log-level" "warn" ,tenon--preset
                     "--" ,@command "--" ,@tenon-command ,@options))
     (t (display-warning 'tenon "Tenon needs `rass' to run beside another server: pipx install rassumfrassum")
        own))))

(defun tenon--lookup-mode (lookup mode)
  "Add Tenon to what LOOKUP finds for MODE in `eglot-server-programs'."
  (pcase-let ((`(,languages . ,own) (funcall lookup mode)))
    (cons (or languages `((,mode . ,(string-remove-suffix "-mode" (symbol-name mode)))))
          (lambda (_interactive project)
            (tenon--contact
             (if (functionp own)
                 ;; It signals when none of the language's servers is installed.
                 (ignore-errors (apply own nil (unless (eql (cdr (func-arity own)) 1) (list project))))
               own))))))

(defvar-local tenon--owner nil
  "The server whose task this buffer shows.")

(defun tenon--language-id (language-id &optional server)
  "Call LANGUAGE-ID, which also tells whether SERVER takes this buffer."
  (let ((server (or server (eglot--current-server-or-lose))))
    (cond
     ((and tenon--owner (jsonrpc-running-p tenon--owner)) (and (eq server tenon--owner) "markdown"))
     ;; Tenon alone for `text-mode' must not displace the server of a mode derived from it.
     ((and (cl-typep server 'tenon-lone-server) (not (assq major-mode (eglot--languages server)))) nil)
     (t (funcall language-id server)))))

(advice-add 'eglot--lookup-mode :around #'tenon--lookup-mode)
(advice-add 'eglot--languageId :around #'tenon--language-id)

;;;; The task's document

(defvar tenon--opener nil
  "The server that is opening a document.")

(defvar-keymap tenon-task-mode-map
  "C-c C-c" #'tenon-send
  "C-c C-a" #'eglot-code-actions
  "C-c C-k" #'tenon-cancel)

(define-derived-mode tenon-task-mode text-mode "Tenon"
  "A task's document.  Write below its last line."
  (setq tenon--owner tenon--opener)
  (setq font-lock-defaults
        '((("^#+ .*" . 'bold) ("^\\+.*" . 'diff-added) ("^-\\(?:[^ \n]\\|  \\).*" . 'diff-removed)
           ("^\\(?:<!-- tenon\\|> \\|```\\).*" . 'shadow) ("\\*\\*.*?\\*\\*" . 'warning))
          t))
  (visual-line-mode))

(defconst tenon--document-name "/\\.tenon/chat/[^/]+\\.md\\'")

(add-to-list 'auto-mode-alist (cons tenon--document-name 'tenon-task-mode))

(cl-defmethod eglot-handle-request :around
  ((server tenon-server) (_method (eql window/showDocument)) &key uri &allow-other-keys)
  "Give the task's document at URI to SERVER, which runs the task."
  (if (not (string-match-p tenon--document-name uri))
      (cl-call-next-method)
    (let ((tenon--opener server))
      (pop-to-buffer (find-file-noselect (eglot-uri-to-path uri)))
      (unless (and (eq tenon--owner server) (eglot-managed-p))
        (tenon-task-mode)))
    (goto-char (point-max))
    '(:success t)))

;;;; Edits and approvals

(defun tenon--report-changes (server)
  "Tell SERVER of all changes now, not once Emacs is idle."
  (dolist (buffer (eglot--managed-buffers server))
    (with-current-buffer buffer (eglot--signal-textDocument/didChange))))

(cl-defmethod eglot-handle-request :around
  ((server tenon-server) (_method (eql workspace/applyEdit)) &key label &allow-other-keys)
  "Apply SERVER's edit quietly if LABEL is Tenon's, which has asked already."
  (if (not (equal label "Tenon"))
      (cl-call-next-method)
    (tenon--report-changes server)
    (let ((eglot-confirm-server-edits nil) (inhibit-message t) (message-log-max nil))
      (prog1 (cl-call-next-method) (tenon--report-changes server)))))

(cl-defmethod eglot-handle-request :around
  ((_server tenon-server) (_method (eql window/showMessageRequest)) &key message &allow-other-keys)
  "Leave Tenon's MESSAGE to code actions.
Eglot's prompt takes the keyboard, where a RET meant for the text would approve."
  (unless (string-prefix-p "Tenon: " message)
    (cl-call-next-method)))

;;;; Commands

(defun tenon--execute (command &rest argument)
  "Run Tenon's COMMAND with the property list ARGUMENT."
  (unless (cl-typep (eglot-current-server) 'tenon-server)
    (user-error "Tenon does not run in this buffer: start it with M-x eglot"))
  (eglot-execute (eglot-current-server)
                 `(:command ,command :arguments [(:uri ,(eglot-path-to-uri buffer-file-name) ,@argument)])))

(defun tenon-task (prompt)
  "Start a task that does PROMPT, with the region if it is active."
  (interactive "sTenon: ")
  (apply #'tenon--execute "tenon.task" :prompt prompt :show t
         (when (use-region-p)
           `(:range (:start ,(eglot--pos-to-lsp-position (region-beginning))
                     :end ,(eglot--pos-to-lsp-position (region-end)))))))

(defun tenon-edit (prompt)
  "Rewrite the region as PROMPT says, or write at point."
  (interactive "sTenon edit: ")
  (let ((other-end (if (use-region-p) (mark) (point))))
    (tenon--execute "tenon.edit" :prompt prompt
                    :range `(:start ,(eglot--pos-to-lsp-position (min (point) other-end))
                             :end ,(eglot--pos-to-lsp-position (max (point) other-end))))))

(defun tenon-open (&optional new)
  "Open the newest task's document, or with a prefix argument a NEW one."
  (interactive "P")
  (tenon--execute "tenon.open" :new (if new t :json-false)))

(defun tenon-send ()
  "Send what is written below the document's last line."
  (interactive nil tenon-task-mode)
  (tenon--execute "tenon.send" :keepMode t))

(defun tenon-cancel ()
  "Cancel this document's task, or the newest."
  (interactive)
  (tenon--execute "tenon.cancel"
                  :taskId (and (derived-mode-p 'tenon-task-mode) (file-name-base buffer-file-name))))

(provide 'tenon)
;;; tenon.el ends here
